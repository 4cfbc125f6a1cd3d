"""Live CSI, USB and network cameras, each read by a process under a watchdog."""
