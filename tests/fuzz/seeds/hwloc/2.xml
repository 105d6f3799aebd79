<topology><object type="Machine" cpuset="0x1,,0x1">
<object type="Socket" cpuset="0x1,,0x1">
<object type="Cache" depth="3" cpuset="0x1,,0x0">
<object type="Bridge" >
<object type="PCIDev" gp_index="1016" pci_busid="0000:10:00.0" pci_type="0302 [10de:1db5]" pci_link_speed="15.753846">
<object type="OSDev" name="nvml0" osdev_type="1" gp_index="500">
</object>
</object>
</object>
</object>
</object>
</object>
</topology>