package precompiled

import (
	"encoding/binary"
	"strings"
	"time"
)

// WASI's error numbers.
const (
	success        = 0
	badDescriptor  = 8
	notImplemented = 52
)

// maxStderrBytes bounds what is kept of a module's standard error, where a runtime says why it gave up.
const maxStderrBytes = 200

// refusedCalls are the functions of WASI that only fail, each with its parameters.
const refusedCalls = `
	fd_advise:iIIi fd_allocate:iII fd_close:i fd_datasync:i fd_fdstat_get:ii fd_fdstat_set_flags:ii
	fd_fdstat_set_rights:iII fd_filestat_get:ii fd_filestat_set_size:iI fd_filestat_set_times:iIIi fd_pread:iiiIi
	fd_prestat_dir_name:iii fd_prestat_get:ii fd_pwrite:iiiIi fd_read:iiii fd_readdir:iiiIi fd_renumber:ii
	fd_seek:iIii fd_sync:i fd_tell:ii path_create_directory:iii path_filestat_get:iiiii path_filestat_set_times:iiiiIIi
	path_link:iiiiiii path_open:iiiiiIIii path_readlink:iiiiii path_remove_directory:iii path_rename:iiiiii
	path_symlink:iiiii path_unlink_file:iii sock_accept:iii sock_recv:iiiiii sock_send:iiiii sock_shutdown:ii
	clock_res_get:ii proc_raise:i random_get:ii`

// wasiFunctions are just enough for a language's runtime to start. A module has no
// files, arguments, environment or randomness, and its clock tells nothing of the real one.
func wasiFunctions() (funcs []hostFunc) {
	add := func(name, params string, errno uint64, effect func(*instance, []uint64)) {
		funcs = append(funcs, provide(wasiModule+"."+name, params+":i", func(in *instance, stack []uint64) {
			effect(in, stack)
			stack[0] = errno
		}))
	}
	nothing := func(*instance, []uint64) {}
	for call := range strings.FieldsSeq(refusedCalls) {
		name, params, _ := strings.Cut(call, ":")
		errno := uint64(notImplemented)
		if strings.HasPrefix(name, "fd_") {
			errno = badDescriptor
		}
		add(name, params, errno, nothing)
	}
	for _, list := range []string{"args", "environ"} {
		add(list+"_get", "ii", success, nothing)
		add(list+"_sizes_get", "ii", success, func(in *instance, stack []uint64) {
			clear(in.view(stack[0], 4))
			clear(in.view(stack[1], 4))
		})
	}
	add("sched_yield", "", success, nothing)
	add("fd_write", "iiii", success, (*instance).discardOutput)
	// The clock moves when it is read or waited for, so that waiting ends.
	add("clock_time_get", "iIi", success, func(in *instance, stack []uint64) {
		in.clock += time.Microsecond
		binary.LittleEndian.PutUint64(in.view(stack[2], 8), uint64(in.clock))
	})
	add("poll_oneoff", "iiii", success, func(in *instance, stack []uint64) {
		in.clock += time.Millisecond
		clear(in.view(stack[3], 4))
	})
	return append(funcs, provide(wasiModule+".proc_exit", "i:", func(in *instance, stack []uint64) {
		in.trap("exit status %d", uint32(stack[0]))
	}))
}

// discardOutput implements fd_write(descriptor, buffers, count, written).
func (in *instance) discardOutput(stack []uint64) {
	const stderr, bufferBytes = 2, 8
	written := 0
	for list := in.view(stack[1], bufferBytes*uint64(uint32(stack[2]))); len(list) > 0; list = list[bufferBytes:] {
		text := in.view(uint64(binary.LittleEndian.Uint32(list)), uint64(binary.LittleEndian.Uint32(list[4:])))
		in.burn(1)
		written += len(text)
		if uint32(stack[0]) == stderr {
			in.stderr = append(in.stderr, text[:min(len(text), maxStderrBytes-len(in.stderr))]...)
		}
	}
	binary.LittleEndian.PutUint32(in.view(stack[3], 4), uint32(written))
}
