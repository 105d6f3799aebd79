<system><cpu numaid="0"><pci busid="0000:10:00.0" class="0x2147483648"><gpu dev="0" sm="80"/></pci></cpu></system>
