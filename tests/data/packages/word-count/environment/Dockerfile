FROM ubuntu:24.04
# Like most base images, it has no init, no sshd and no Python.
RUN rm -r /usr/bin/python3* /usr/lib/python3* /usr/sbin/sshd /usr/lib/openssh /usr/lib/systemd \
    && useradd --create-home clerk && mkdir /app
WORKDIR /app
COPY write-text.sh .
RUN ./write-text.sh && chown clerk .
ENV SOURCE=/app/text.txt
CMD ["false"]
