FROM debian:bookworm-slim
COPY install.sh requirements.txt /opt/
RUN sh /opt/install.sh
ENV PATH=/opt/venv/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
