---
- topology: racks
  cluster_default: true
  tree:
    switches:
      - switch: top
        children: leaf[1-2],none
      - {switch: leaf1, nodes: "n[1-4]"}
      - switch: leaf2
        nodes: [n5, n6]
      - switch: none
        nodes: spare1
- topology: plain
  flat: true
