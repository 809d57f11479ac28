# Bulkhead on a host that is not Debian 12. docs/install.md says how to run it, and what is untested.
ARG BASE=debian:12
FROM ${BASE}

# The uses in host-tools.txt to install for. The dashboards are left out: they listen on loopback.
ARG USES="run gdb profile bench ros farm"
COPY harness/bulkhead/build/host-tools.txt /opt/bulkhead/
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates python3-venv \
        $(awk -v uses=" $USES " 'index(uses, " " $1 " ") { print $3 }' /opt/bulkhead/host-tools.txt) \
    && rm -rf /var/lib/apt/lists/*

COPY . /opt/bulkhead/source
RUN python3 -m venv /opt/bulkhead/venv \
    && /opt/bulkhead/venv/bin/pip install --no-cache-dir \
        --constraint /opt/bulkhead/source/requirements.txt '/opt/bulkhead/source[suites]' \
    && install -d -m 1777 /home/bulkhead /work

# Any user may run it. The cache and the development keys go in HOME.
ENV PATH=/opt/bulkhead/venv/bin:/usr/local/bin:/usr/bin:/bin HOME=/home/bulkhead USER=bulkhead LANG=C.UTF-8
USER 1000:1000
WORKDIR /work
CMD ["bulkhead", "doctor"]
