// One list of all `results`, sorted by `key`, but only if there is one for each of `started`.
// A failed task must not leave a result that looks whole.
def allOrNothing(results, started, key) {
    return results
        .toSortedList(key)
        .map { done -> [done] }
        .combine(started.count())
        .filter { done, total -> total && done.size() == total }
        .map { done, _total -> done }
}
