# A Neo4j server for LatticeDB, and the command line beside it. From the project's root:
#   export NEO4J_PASSWORD=...    (8 characters or more, without a slash)
#   docker compose -f docker/compose.yaml up --wait
#   docker compose -f docker/compose.yaml run --rm latticedb build plants plants.csv
#   docker compose -f docker/compose.yaml run --rm --service-ports latticedb serve --host 0.0.0.0
# The command line sees the current folder, or LATTICEDB_FILES. To write there on Linux, unless
# your user id is 1000: export LATTICEDB_USER=$(id -u):$(id -g)
name: latticedb

services:
  neo4j:
    image: neo4j:5.26.30-community
    restart: unless-stopped
    # Time to write a checkpoint, which spares the next start a recovery.
    stop_grace_period: 1m
    ports:
      - 127.0.0.1:7474:7474 # Neo4j Browser
      - 127.0.0.1:7687:7687 # Bolt
    environment:
      # Read on the first start only: after that, the volume holds the password.
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set it to 8 characters or more, without a slash}
      # LOAD CSV may read neither files nor URLs.
      NEO4J_dbms_security_allow__csv__import__from__file__urls: "false"
      NEO4J_internal_dbms_cypher__ip__blocklist: 0.0.0.0/0,::/0
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_bolt_telemetry_enabled: "false"
      NEO4J_server_memory_heap_max__size: 2g
      NEO4J_server_memory_pagecache_size: 1g
    volumes:
      - data:/data
    healthcheck:
      # cypher-shell takes the password from its environment, where `ps` does not show it.
      test:
        - CMD-SHELL
        - NEO4J_PASSWORD="$${NEO4J_AUTH#*/}" cypher-shell --username neo4j "RETURN 1"
      interval: 30s
      timeout: 20s
      retries: 3
      start_period: 2m

  latticedb:
    profiles: [cli]
    build:
      context: ..
      dockerfile: docker/Dockerfile
    depends_on:
      neo4j:
        condition: service_healthy
    environment:
      LATTICEDB_STORE: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set it to 8 characters or more, without a slash}
      LATTICEDB_TOKEN: ${LATTICEDB_TOKEN:-}
    user: ${LATTICEDB_USER:-latticedb}
    ports:
      - 127.0.0.1:8765:8765 # the explorer
    volumes:
      - ${LATTICEDB_FILES:-${PWD:?set LATTICEDB_FILES to the folder of your files}}:/files
      - home:/home/latticedb # the compiled kernels

volumes:
  data:
  home:
