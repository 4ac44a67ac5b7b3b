# The command line. From the project's root:
#   docker build -f docker/Dockerfile -t latticedb .
#   docker run --rm -v latticedb:/home/latticedb -v "$PWD:/files" latticedb train plants plants.csv
# The first volume keeps the embedded store and the compiled kernels. For the explorer, add
# `-p 127.0.0.1:8765:8765` and run `serve --host 0.0.0.0`.
FROM python:3.11-slim-bookworm

COPY pyproject.toml constraints.txt README.md /source/
COPY cypher /source/cypher
COPY latticedb /source/latticedb
RUN pip install --no-cache-dir -c /source/constraints.txt /source \
    && rm -r /source \
    && useradd --create-home --uid 1000 latticedb \
    && chmod 1777 /home/latticedb \
    && install -d -o latticedb /files

# With --user, the id is one that the image does not know. It needs a home all the same.
ENV HOME=/home/latticedb
USER latticedb
WORKDIR /files
ENTRYPOINT ["latticedb"]
CMD ["--help"]
