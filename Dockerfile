FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY policies policies
COPY lab lab
COPY service service
RUN python -m venv --without-pip /opt/armwise \
 && python -m pip --python /opt/armwise/bin/python install --no-cache-dir --constraint constraints.txt .
# Half of that serves only `simulate` and `evaluate`, which need no server, so the image does without them.
RUN python -m pip --python /opt/armwise/bin/python uninstall --yes \
      polars polars-runtime-32 matplotlib contourpy fonttools kiwisolver pillow \
 && rm /opt/armwise/lib/python*/site-packages/armwise/cli/commands/simulate.py \
       /opt/armwise/lib/python*/site-packages/armwise/cli/commands/evaluate.py
# The libraries' own tests, and a graph module that comes with the embedded store's server, are never used.
RUN find /opt/armwise -depth \( -name tests -type d -o -name falkordb.so \) -exec rm -r {} + \
 && mkdir /src/empty

FROM python:3.11-slim
COPY --from=build /opt/armwise /opt/armwise
COPY --from=build --chown=10001:10001 /src/empty /data
# On this address the service will not start without keys.
ENV PATH=/opt/armwise/bin:$PATH \
    HOME=/tmp \
    ARMWISE_HOST=0.0.0.0 \
    ARMWISE_PORT=8000 \
    ARMWISE_DATA_DIR=/data
USER 10001:10001
WORKDIR /tmp
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import os, sys, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.environ['ARMWISE_PORT'])); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["armwise"]
CMD ["serve"]
