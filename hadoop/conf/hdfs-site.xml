<?xml version="1.0"?>
<configuration>
  <property name="dfs.namenode.http-address" value="@MASTER@:@WEBHDFS_PORT@"/>
  <property name="dfs.datanode.hostname" value="@NODE@"/>
  <property name="dfs.datanode.address" value="@NODE@:0"/>
  <property name="dfs.datanode.http.address" value="@NODE@:0"/>
  <property name="dfs.datanode.ipc.address" value="@NODE@:0"/>
  <property name="dfs.namenode.datanode.registration.ip-hostname-check" value="false"/>
  <!-- A published file must outlast a power cut. -->
  <property name="dfs.datanode.synconclose" value="true"/>

  <property name="dfs.namenode.kerberos.principal" value="@DAEMON@"/>
  <property name="dfs.namenode.keytab.file" value="@REALM@/daemon.keytab"/>
  <property name="dfs.datanode.kerberos.principal" value="@DAEMON@"/>
  <property name="dfs.datanode.keytab.file" value="@REALM@/daemon.keytab"/>
  <property name="dfs.block.access.token.enable" value="true"/>
  <property name="dfs.data.transfer.protection" value="authentication"/>
  <!-- Lets a DataNode speak plain HTTP on a port that needs no root. -->
  <property name="ignore.secure.ports.for.testing" value="true"/>

  <!-- The defaults of these waits suit thousands of nodes. -->
  <property name="dfs.namenode.safemode.extension" value="0"/>
  <property name="dfs.client.block.write.locateFollowingBlock.initial.delay.ms" value="5"/>
  <property name="dfs.client.block.write.locateFollowingBlock.retries" value="12"/>
  <property name="dfs.namenode.redundancy.considerLoad" value="false"/>
</configuration>
