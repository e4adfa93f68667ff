<configuration>
  <property name="LINE" value="%-5level [%thread] %date{ISO8601} %F:%L - %msg%n"/>
  <appender name="SYSTEMLOG" class="ch.qos.logback.core.FileAppender">
    <file>${cassandra.logdir}/system.log</file>
    <filter class="ch.qos.logback.classic.filter.ThresholdFilter"><level>INFO</level></filter>
    <encoder><pattern>${LINE}</pattern></encoder>
  </appender>
  <appender name="DEBUGLOG" class="ch.qos.logback.core.FileAppender">
    <file>${cassandra.logdir}/debug.log</file>
    <encoder><pattern>${LINE}</pattern></encoder>
  </appender>
  <appender name="STDOUT" class="ch.qos.logback.core.ConsoleAppender">
    <filter class="ch.qos.logback.classic.filter.ThresholdFilter"><level>WARN</level></filter>
    <encoder><pattern>${LINE}</pattern></encoder>
  </appender>
  <logger name="org.apache.cassandra" level="DEBUG"/>
  <root level="INFO">
    <appender-ref ref="SYSTEMLOG"/>
    <appender-ref ref="DEBUGLOG"/>
    <appender-ref ref="STDOUT"/>
  </root>
</configuration>
