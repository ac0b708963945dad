"""The classes whose ids are fixed, and the paper's clusters of them."""

GTSRB_LABELS = (
    "speed_limit_20", "speed_limit_30", "speed_limit_50", "speed_limit_60", "speed_limit_70", "speed_limit_80",
    "end_of_speed_limit_80", "speed_limit_100", "speed_limit_120", "no_overtaking", "no_overtaking_by_trucks",
    "priority_at_next_junction", "priority_road", "yield", "stop", "no_vehicles", "no_trucks", "no_entry",
    "general_danger", "curve_left", "curve_right", "double_curve", "bumpy_road", "slippery_road",
    "road_narrows_on_right", "road_works", "traffic_signals", "pedestrians", "children", "cyclists", "ice_or_snow",
    "wild_animals", "end_of_all_restrictions", "turn_right_ahead", "turn_left_ahead", "ahead_only",
    "ahead_or_right", "ahead_or_left", "keep_right", "keep_left", "roundabout", "end_of_no_overtaking",
    "end_of_no_overtaking_by_trucks",
)  # fmt: skip
# The bundled model's first classes, whose ids never change. The rest follow in the catalogue's order.
FIRST_LABELS = GTSRB_LABELS + tuple(f"speed_limit_{limit}" for limit in (5, 10, 40, 90, 110, 130))

# The paper's figure 5: GTSRB's classes by colour and shape.
CLUSTERS = {
    "red_ring": (*range(6), 7, 8, 9, 10, 15, 16),
    "filled_red": (14, 17),
    "blue": tuple(range(33, 41)),
    "triangle": (11, *range(18, 32)),
    "yield": (13,),
    "grey": (6, 32, 41, 42),
    "priority_road": (12,),
}
CLUSTER_OF = {GTSRB_LABELS[class_id]: cluster for cluster, class_ids in CLUSTERS.items() for class_id in class_ids}
