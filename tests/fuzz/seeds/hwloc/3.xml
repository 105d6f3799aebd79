<topology version="2.0">
<object type="Machine" cpuset="0xff">
<object type="Package" os_index="0" cpuset="0x0f" gp_index="7">
<object type="NUMANode" os_index="9" cpuset="0x0f" subtype="GPUMemory">
</object>
<object type="Group" cpuset="0x03">
<object type="NUMANode" os_index="0" cpuset="0x03">
</object>
<object type="Bridge" >
<object type="PCIDev" gp_index="1016" pci_busid="0000:10:00.0" pci_type="0302 [10de:1db5]" pci_link_speed="15.753846">
<object type="OSDev" name="nvml0" osdev_type="1" gp_index="500">
</object>
</object>
<object type="PCIDev" gp_index="1017" pci_busid="0000:11:00.0" pci_type="0302 [10de:1db5]" pci_link_speed="15.753846">
<object type="OSDev" name="nvml1" osdev_type="1" gp_index="501">
</object>
</object>
<object type="PCIDev" gp_index="1001" pci_busid="0000:01:00.0" pci_type="0680 [10de:1ac2]" pci_link_speed="15.753846">
</object>
<object type="PCIDev" subtype="NVSwitch" gp_index="1002" pci_busid="0000:02:00.0" pci_type="0000 [0000:0000]" pci_link_speed="15.753846">
</object>
</object>
</object>
<object type="Group" cpuset="0x0c">
<object type="NUMANode" os_index="1" cpuset="0x0c">
</object>
<object type="Bridge" >
</object>
</object>
<object type="Bridge" >
</object>
</object>
<object type="Package" os_index="1" cpuset="0xf0">
<object type="Group" cpuset="0xf0">
<object type="NUMANode" os_index="2" cpuset="0xf0">
</object>
<object type="Bridge" >
</object>
</object>
</object>
<object type="Bridge" >
</object>
</object>
<distances2hetero name="NVLinkBandwidth" nbobjs="4"><indexes>Any:500 Any:501 Any:1001 Any:1002</indexes><u64values>0 0 75000 75000 0 0 75000 75000 75000 75000 0 0 75000 75000 0 0</u64values></distances2hetero></topology>
