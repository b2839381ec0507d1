<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's own shared-memory segment is smaller than one image, so best-effort images are lost
     and reliable ones are slow. fg3d applies this profile to its nodes unless you have set one.
     Give it to camera drivers and `ros2 bag play` too: see docs/nodes.md. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>fg3d_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>fg3d_udp</transport_id>
      <type>UDPv4</type>
      <!-- Nodes that start together overflow the stock buffer, and find each other seconds late. -->
      <receiveBufferSize>4194304</receiveBufferSize>
      <maxInitialPeersRange>64</maxInitialPeersRange>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="fg3d" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>fg3d_shared_memory</transport_id>
        <transport_id>fg3d_udp</transport_id>
      </userTransports>
      <builtin>
        <discovery_config>
          <!-- A driver that misses the stock five, sent while all nodes start, waits 2 s for more. -->
          <initialAnnouncements>
            <count>25</count>
            <period><sec>0</sec><nanosec>100000000</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
