<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS passes messages on one machine through 512 kB of shared memory, and a raw frame is larger.
     Start the camera's driver with FASTDDS_DEFAULT_PROFILES_FILE set to this file's path. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_images</transport_id>
        <type>SHM</type>
        <segment_size>25165824</segment_size>
        <maxMessageSize>8388608</maxMessageSize>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_images" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_images</transport_id>
        </userTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
