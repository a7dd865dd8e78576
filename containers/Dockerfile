FROM debian:bookworm-slim
# requirements-torch.txt gives the image that classifies. PyTorch brings its own CUDA libraries.
ARG REQUIREMENTS=requirements.txt
COPY install.sh /opt/
COPY $REQUIREMENTS /opt/requirements.txt
RUN sh /opt/install.sh
ENV PATH=/opt/venv/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
