<?xml version="1.0"?>
<!-- hadoop/cluster fills in the @NAMES@ of this folder's files. -->
<configuration>
  <property name="fs.defaultFS" value="hdfs://@MASTER@:@HDFS_PORT@"/>
  <property name="hadoop.tmp.dir" value="@DATA@"/>
  <property name="fs.AbstractFileSystem.file.impl" value="cabcast.ForklessFs"/>
  <!-- Looking up a user's groups would start a shell in each JVM. -->
  <property name="hadoop.user.group.static.mapping.overrides" value="dr.who=;@USER@=@USER@"/>
  <!-- Daemons start together, so each may find the other not yet listening. -->
  <property name="ipc.client.connect.retry.interval" value="200"/>

  <property name="hadoop.security.authentication" value="kerberos"/>
  <!-- Final, or a job's application master would show its pages to every local user. -->
  <property name="hadoop.http.filter.initializers" final="true"
            value="org.apache.hadoop.security.AuthenticationFilterInitializer"/>
  <property name="hadoop.http.authentication.type" value="kerberos"/>
  <property name="hadoop.http.authentication.kerberos.principal" value="*"/>
  <property name="hadoop.http.authentication.kerberos.keytab" value="@REALM@/daemon.keytab"/>
  <property name="hadoop.http.authentication.signature.secret.file" value="@REALM@/cookie-key"/>
</configuration>
