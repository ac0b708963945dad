"""The pipeline as a ROS 2 node. `rclpy` comes from the user's ROS, so only `dhn-edge ros` imports these modules."""
