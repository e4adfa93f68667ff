FROM ubuntu:24.04
ARG PORT=80
COPY --chmod=755 <<EOF /usr/local/bin/serve
#!/bin/sh
sleep 1
exec python3 -m http.server --directory /srv $PORT 2>/tmp/access.log
EOF
RUN <<EOF
test -s "$PIP_CERT" || exit
ln -s tickets/ticket.txt /srv/ticket.txt
EOF
USER nobody
CMD ["serve"]
