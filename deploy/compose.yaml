# armwise, Redis, Prometheus and Grafana on one machine. docs/deploy.md shows how to make the secrets.
name: armwise

x-hardened: &hardened
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  armwise:
    <<: *hardened
    build: ..
    environment:
      ARMWISE_ADMIN_KEY: ${ARMWISE_ADMIN_KEY:?put a long random string in deploy/.env}
      # Prometheus has a key of its own, so that rotating the backends' does not stop the scrapes.
      ARMWISE_API_KEY: ${ARMWISE_API_KEY:?put a long random string in deploy/.env},${METRICS_KEY:?put a long random string in deploy/.env}
      ARMWISE_REDIS_URL: redis://:${REDIS_PASSWORD:?put a long random string in deploy/.env}@redis:6379
      ARMWISE_WORKERS: ${ARMWISE_WORKERS:-2}
    ports: ["${PUBLISH_ON:-127.0.0.1}:8000:8000"]
    networks: [default, store]
    read_only: true
    tmpfs: [/tmp]
    stop_grace_period: 30s # Requests get 20 s to drain.
    depends_on:
      redis: { condition: service_healthy }

  redis:
    <<: *hardened
    image: redis:8.2-alpine
    user: redis
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --maxmemory
      - ${REDIS_MEGABYTES:-1024}mb
      - --maxmemory-policy
      - noeviction
      - --hash-max-ziplist-entries # Keeps sticky users packed.
      - "1024"
      - --requirepass
      - ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 5m # It may have a long file to load.
    volumes: ["redis:/data"]
    networks: [store]
    read_only: true

  prometheus:
    <<: *hardened
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [metrics_key]

  grafana:
    <<: *hardened
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?put a long random string in deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/armwise.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

secrets:
  metrics_key: { environment: METRICS_KEY }

networks:
  store: { internal: true }

volumes:
  redis:
  prometheus:
  grafana:
