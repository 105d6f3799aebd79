<topology version="2.0">
<object type="Machine" cpuset="0xff">
<object type="Package" os_index="0" cpuset="0x0f" gp_index="7">
<object type="NUMANode" os_index="9" cpuset="0x0f" subtype="GPUMemory">
</object>
<object type="Group" cpuset="0x03">
<object type="NUMANode" os_index="0" cpuset="0x03">
</object>
<object type="Bridge" >
<object type="PCIDev" gp_index="1005" pci_busid="0000:05:00.0" pci_type="gpu" pci_link_speed="15.753846">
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
</topology>
