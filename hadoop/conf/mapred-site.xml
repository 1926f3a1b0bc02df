<?xml version="1.0"?>
<configuration>
  <property name="mapreduce.framework.name" value="yarn"/>
  <property name="mapreduce.application.classpath" value="$HADOOP_CONF_DIR"/>
  <property name="mapreduce.shuffle.port" value="0"/>
  <!-- No history server runs. -->
  <property name="mapreduce.jobhistory.address" value="@MASTER@:0"/>

  <!-- cabcast packs a job's splits into this many map tasks. -->
  <property name="mapreduce.job.maps" value="@MAPS@"/>
  <property name="mapreduce.map.maxattempts" value="2"/>
  <property name="mapreduce.reduce.maxattempts" value="2"/>
  <property name="mapreduce.map.speculative" value="false"/>
  <property name="mapreduce.reduce.speculative" value="false"/>
  <property name="mapreduce.job.reduce.slowstart.completedmaps" value="1"/>
  <property name="mapreduce.client.submit.file.replication" value="@REPLICATION@"/>

  <!-- A task's container holds its JVM and its Python process. -->
  <property name="yarn.app.mapreduce.am.resource.mb" value="768"/>
  <property name="mapreduce.map.memory.mb" value="2048"/>
  <property name="mapreduce.reduce.memory.mb" value="3072"/>
  <property name="mapreduce.task.io.sort.mb" value="32"/>
  <property name="cabcast.java" value="@@HOME@/java.options -cp @HOME@/hadoop.jar:$CLASSPATH"/>
  <property name="yarn.app.mapreduce.am.command-opts" value="${cabcast.java} -Xmx512m"/>
  <property name="mapreduce.map.java.opts" value="${cabcast.java} -Xmx768m"/>
  <property name="mapreduce.reduce.java.opts" value="${cabcast.java} -Xmx1024m"/>

  <property name="yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms" value="50"/>
</configuration>
