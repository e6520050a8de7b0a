package host

import "github.com/brinkcache/brink/runtime/admin"

// reportScripts adds the scripts' figures to INFO.
func (n *Node) reportScripts() {
	n.admin.AddInfo("Memory", func(r *admin.Report) {
		f := n.scripts.Figures()
		r.Add("number_of_cached_scripts", f.Scripts)
		r.Add("number_of_functions", f.Functions)
		r.Add("number_of_libraries", f.Libraries)
		r.AddBytes("used_memory_scripts", f.SourceBytes)
	})
	n.admin.AddInfo("Stats", func(r *admin.Report) { r.Add("evicted_scripts", n.scripts.Figures().EvictedScripts) })
}
