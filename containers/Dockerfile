FROM debian:bookworm-slim
COPY install.sh packages.sh requirements.txt /opt/
RUN sh /opt/install.sh
ENV PATH=/opt/venv/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# requirements-torch.txt gives the image that classifies, on the same layers. PyTorch brings its own CUDA libraries.
ARG REQUIREMENTS=requirements.txt
COPY $REQUIREMENTS /opt/wanted.txt
RUN sh /opt/packages.sh /opt/wanted.txt
