"""The steps for one sample, in order. They hold no algorithm of their own."""
