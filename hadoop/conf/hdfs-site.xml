<?xml version="1.0"?>
<configuration>
  <property name="dfs.namenode.http-address" value="@MASTER@:@WEBHDFS_PORT@"/>
  <property name="dfs.datanode.hostname" value="@NODE@"/>
  <property name="dfs.datanode.address" value="@NODE@:0"/>
  <property name="dfs.datanode.http.address" value="@NODE@:0"/>
  <property name="dfs.datanode.ipc.address" value="@NODE@:0"/>
  <property name="dfs.namenode.datanode.registration.ip-hostname-check" value="false"/>
  <property name="dfs.replication" value="@REPLICATION@"/>
  <property name="dfs.client.block.write.replace-datanode-on-failure.best-effort" value="true"/>
  <!-- A published file must outlast a power cut. -->
  <property name="dfs.datanode.synconclose" value="true"/>

  <!-- The defaults of these waits suit thousands of nodes. -->
  <property name="dfs.namenode.safemode.extension" value="0"/>
  <property name="dfs.client.block.write.locateFollowingBlock.initial.delay.ms" value="5"/>
  <property name="dfs.client.block.write.locateFollowingBlock.retries" value="12"/>
  <property name="dfs.namenode.redundancy.considerLoad" value="false"/>
</configuration>
