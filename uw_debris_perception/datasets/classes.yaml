# The class names of datasets and models. Letter case, spaces, hyphens and underscores are ignored.
# Biodegradable means that it rots within weeks to months. Anything synthetic, coated or treated is not.
biodegradable: [branch, cardboard, driftwood, food, leaf, leaves, organic, organik, paper, trash_paper, trash_wood, wood]
non_biodegradable: [
  anorganik, bag, bottle, can, cellphone, cloth, electronics, fabric, fishing_gear, fishing_line, fishing_net, foam,
  gbottle, ghost_net, glass, glass_bottle, glove, mask, metal, misc, net, other_litter, pbag, pbottle, plastic,
  plastic_bag, plastic_bottle, rod, rope, rubber, styrofoam, sunglasses, tire, trash, trash_etc, trash_fabric,
  trash_fishing_gear, trash_metal, trash_plastic, trash_rubber, tyre,
  unknow]  # The spelling of Roboflow's marine-debris dataset, where it marks masks, sandals and cartons.
# Not debris. Training learns these two as classes of their own, which only --all-classes publishes.
# J-EDI's `bio` is marine life.
life: [
  animal, animal_crab, animal_eel, animal_etc, animal_fish, animal_shells, animal_starfish, bio, fish, jellyfish,
  penguin, plant, puffin, shark, starfish, stingray]
vehicle: [rov]
# Not debris, and not learned.
background: [timestamp]
