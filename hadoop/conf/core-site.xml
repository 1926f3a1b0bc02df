<?xml version="1.0"?>
<!-- hadoop/cluster fills in the @NAMES@ of this folder's files. -->
<configuration>
  <property name="fs.defaultFS" value="hdfs://@MASTER@:@HDFS_PORT@"/>
  <property name="hadoop.tmp.dir" value="@DATA@"/>
  <!-- Looking up a user's groups would start a shell in each JVM. -->
  <property name="hadoop.user.group.static.mapping.overrides" value="dr.who=;@USER@=@USER@"/>
  <!-- Daemons start together, so each may find the other not yet listening. -->
  <property name="ipc.client.connect.retry.interval" value="200"/>
</configuration>
