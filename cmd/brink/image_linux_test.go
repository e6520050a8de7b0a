package main

import "testing"

func TestOnlyUntouchedMappingsOfFilesAreReleased(t *testing.T) {
	mapping := func(head, anonymous string) string {
		return head + "\nSize: 64 kB\nAnonymous:   " + anonymous + " kB\nVmFlags: rd\n"
	}
	found := pristine.FindAllStringSubmatch(mapping("1000-2000 r--p 0000 fe:00 7   /bin/brink", "40")+
		mapping("2000-3000 r-xp 1000 fe:00 7   /bin/brink", "0")+
		mapping("3000-4000 rw-p 2000 fe:00 7   /bin/brink", "0")+
		mapping("4000-5000 r-xp 0000 00:00 0 ", "0")+
		mapping("5000-6000 r--s 0000 fe:00 8   /data/file", "0"), -1)
	if len(found) != 1 || found[0][1] != "2000" || found[0][2] != "3000" {
		t.Errorf("found %q", found)
	}
}
