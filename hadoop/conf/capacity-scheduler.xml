<?xml version="1.0"?>
<configuration>
  <property name="yarn.scheduler.capacity.root.queues" value="default"/>
  <property name="yarn.scheduler.capacity.root.default.capacity" value="100"/>
  <property name="yarn.scheduler.capacity.maximum-am-resource-percent" value="0.4"/>
  <property name="yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments"
            value="16"/>
</configuration>
