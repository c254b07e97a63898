<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.lancetier</groupId>
    <artifactId>lance-tier</artifactId>
    <version>0.3.0</version>
  </parent>

  <artifactId>lake-core</artifactId>
  <description>Everything that concerns a Lance table, without Flink</description>

  <dependencies>
    <dependency>
      <groupId>io.lancetier</groupId>
      <artifactId>lance-engine</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
