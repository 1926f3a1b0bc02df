<?xml version="1.0"?>
<configuration>
  <property name="yarn.resourcemanager.address" value="@MASTER@:@YARN_PORT@"/>
  <property name="yarn.resourcemanager.scheduler.address" value="@MASTER@:@SCHEDULER_PORT@"/>
  <property name="yarn.resourcemanager.resource-tracker.address" value="@MASTER@:@TRACKER_PORT@"/>
  <property name="yarn.resourcemanager.webapp.address" value="@MASTER@:@YARN_WEB_PORT@"/>
  <property name="yarn.resourcemanager.admin.address" value="@MASTER@:0"/>
  <property name="yarn.nodemanager.hostname" value="@NODE@"/>
  <property name="yarn.nodemanager.localizer.address" value="@NODE@:0"/>
  <property name="yarn.nodemanager.webapp.address" value="@NODE@:0"/>

  <property name="yarn.resourcemanager.principal" value="@DAEMON@"/>
  <property name="yarn.resourcemanager.keytab" value="@REALM@/daemon.keytab"/>
  <property name="yarn.nodemanager.principal" value="@DAEMON@"/>
  <property name="yarn.nodemanager.keytab" value="@REALM@/daemon.keytab"/>
  <!-- A browser that holds the owner's ticket must not let a web page run a job. -->
  <property name="yarn.webapp.enable-rest-app-submissions" value="false"/>

  <property name="yarn.nodemanager.aux-services" value="mapreduce_shuffle"/>
  <property name="yarn.nodemanager.env-whitelist"
            value="JAVA_HOME,HADOOP_CONF_DIR,PATH,LANG,TZ,LD_PRELOAD"/>
  <property name="yarn.nodemanager.log-dirs" value="@STATE@/logs/tasks"/>
  <property name="yarn.nodemanager.resource.memory-mb" value="@MEMORY_MB@"/>
  <property name="yarn.scheduler.minimum-allocation-mb" value="256"/>
  <!-- A large disk that is 90% full still has room. -->
  <property name="yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage"
            value="100"/>
  <property name="yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb" value="256"/>

  <!-- The defaults of these waits suit thousands of nodes. -->
  <property name="yarn.resourcemanager.nodemanagers.heartbeat-interval-ms" value="100"/>
  <property name="yarn.resourcemanager.connect.retry-interval.ms" value="500"/>
  <property name="yarn.client.application-client-protocol.poll-interval-ms" value="50"/>
</configuration>
