<!-- Apache Kafka itself, for the tests and the demo. `make .venv/kafka/.installed` copies its jars. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>airflow-contracts</groupId>
  <artifactId>local-kafka</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.4.0</version>
    </dependency>
  </dependencies>
</project>
