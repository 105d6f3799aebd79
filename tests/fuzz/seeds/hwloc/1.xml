<topology version="2.0">
<object type="Machine" cpuset="0xff">
<object type="Package" os_index="0" cpuset="0x0f" gp_index="7">
<object type="NUMANode" os_index="9" cpuset="0x0f" subtype="GPUMemory">
</object>
<object type="Group" cpuset="0x03">
<object type="NUMANode" os_index="0" cpuset="0x03">
</object>
<object type="Bridge" >
<object type="PCIDev" gp_index="1016" pci_busid="0000:10:00.0" pci_type="0380 [1002:740c]" pci_link_speed="15.753846">
<object type="OSDev" name="rsmi0" osdev_type="1" gp_index="500">
<info name="AMDUUID" value="ab"/></object>
</object>
<object type="PCIDev" gp_index="1017" pci_busid="0000:11:00.0" pci_type="0380 [1002:740c]" pci_link_speed="15.753846">
<object type="OSDev" name="rsmi1" osdev_type="1" gp_index="501">
<info name="AMDUUID" value="ab"/></object>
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
<distances2hetero name="XGMIBandwidth" nbobjs="2"><indexes>Any:500 Any:501</indexes><u64values>1000000 100000 100000 1000000</u64values></distances2hetero></topology>
