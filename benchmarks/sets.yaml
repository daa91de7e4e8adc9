# The --sets file for the public datasets of docs/model.md.
# class_mask: whether a set labels every biodegradable, non_biodegradable, life and vehicle object.
sets:
  trashcan: {fraction: 24}
  icra19: {fraction: 12}
  ocean-waste: {fraction: 13, class_mask: [1, 1, 0, 1]}
  land-sorted: {fraction: 5, water_probability: 0.6, class_mask: [1, 1, 1, 1]}
  land-litter: {fraction: 2, water_probability: 0.6, class_mask: [1, 1, 1, 1]}
  shallow-plastic: {fraction: 0.7, class_mask: [1, 1, 0, 1]}
  floating-shore: {fraction: 5, water_probability: 0.05, class_mask: [0, 1, 0, 1]}
  floating-bottles: {fraction: 3, water_probability: 0.05, class_mask: [0, 1, 0, 1]}
  aquarium: {fraction: 2.5, class_mask: [1, 1, 1, 1]}
  suim: {fraction: 3, class_mask: [1, 1, 0, 0]}
  ruie: {fraction: 1.5, water_probability: 0, class_mask: [1, 1, 0, 1]}
