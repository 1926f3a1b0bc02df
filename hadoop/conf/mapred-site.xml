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

  <!-- The nodes see the driver's Python, so it is not sent to them. -->
  <property name="cabcast.python.is-shared" value="true"/>

  <property name="yarn.app.mapreduce.am.resource.mb" value="1024"/>
  <property name="cabcast.java"
            value="@@HOME@/java.options -cp @HOME@/hadoop.jar:$CLASSPATH
                   -Djava.security.krb5.conf=$HADOOP_CONF_DIR/krb5.conf -Xmx384m
                   -XX:CompressedClassSpaceSize=128m -XX:ReservedCodeCacheSize=64m"/>
  <property name="yarn.app.mapreduce.am.command-opts" value="${cabcast.java}"/>
  <property name="mapreduce.map.java.opts" value="${cabcast.java}"/>
  <property name="mapreduce.reduce.java.opts" value="${cabcast.java}"/>
</configuration>
