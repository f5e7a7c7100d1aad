# Airflow with this package, the example DAGs and a mail catcher, for trying it out. See docs/running.md.
name: airflow-contracts

x-airflow: &airflow
  build:
    context: .
    dockerfile_inline: |
      FROM apache/airflow:3.3.2
      COPY --chown=airflow:root pyproject.toml README.md LICENSE /tmp/package/
      COPY --chown=airflow:root airflow_contracts /tmp/package/airflow_contracts
      RUN pip install --no-cache-dir "apache-airflow==3.3.2" "/tmp/package[kafka]" \
       && mkdir -p /opt/airflow/store /opt/airflow/shared
  environment:
    AIRFLOW__API__BASE_URL: http://127.0.0.1:8080
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET:-only-for-trying-it-out-on-loopback-0123456789abcdef0123456789abcdef}
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_SECRET:-only-for-trying-it-out-on-loopback-0123456789abcdef0123456789abcdef}
    AIRFLOW__CONTRACTS__FOLDER: /opt/airflow/contracts
    AIRFLOW__CONTRACTS__STORE: /opt/airflow/store
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    # Each container would otherwise make a key of its own, and could not read what another stored.
    AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:-}
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/shared/passwords.json
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:airflow@postgres:5432/airflow
    AIRFLOW_CONN_KAFKA: '{"conn_type": "kafka", "extra": {"bootstrap.servers": "kafka:9092"}}'
    AIRFLOW_CONN_REGISTRY: '{"conn_type": "http", "host": "http://registry:8081"}'
    AIRFLOW_CONN_SMTP_DEFAULT: smtp://mail:1025?disable_ssl=true&disable_tls=true&from_email=contracts%40example.com
    AIRFLOW_CONN_WAREHOUSE: postgres://airflow:airflow@postgres:5432/postgres
    EXAMPLE_FOLDER: /opt/airflow/shared/example
  volumes:
    - ./dags:/opt/airflow/dags:ro
    - ./contracts:/opt/airflow/contracts:ro
    - store:/opt/airflow/store
    - shared:/opt/airflow/shared
    - logs:/opt/airflow/logs
  depends_on:
    migrate: {condition: service_completed_successfully}

services:
  postgres:
    image: postgres:16
    environment: {POSTGRES_USER: airflow, POSTGRES_PASSWORD: airflow, POSTGRES_DB: airflow}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=airflow]
      interval: 3s
      retries: 20

  mail:
    image: axllent/mailpit:v1.27
    ports: ["127.0.0.1:8025:8025"]

  kafka:
    profiles: [kafka]
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"

  registry:
    profiles: [kafka]
    image: confluentinc/cp-schema-registry:8.0.0
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: kafka:9092
    ports: ["127.0.0.1:8081:8081"]
    restart: on-failure
    depends_on: [kafka]

  migrate:
    <<: *airflow
    command: [airflow, db, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: [airflow, api-server, --port=8080]
    ports: ["127.0.0.1:8080:8080"]

  scheduler:
    <<: *airflow
    command: [airflow, scheduler, --skip-serve-logs]

  dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]

  triggerer:
    <<: *airflow
    command: [airflow, triggerer, --skip-serve-logs]

volumes:
  store:
  shared:
  logs:
  postgres:
