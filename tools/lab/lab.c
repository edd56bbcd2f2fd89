// SPDX-License-Identifier: GPL-2.0-only
#include "lab/lab.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/macros.h"
#include "common/message.h"
#include "common/progress.h"
#include "lab/bochs.h"
#include "lab/boot.h"
#include "lab/pack.h"
#include "lab/path.h"
#include "lab/programs.h"
#include "lab/relay.h"

#define DEFAULT_KERNEL "6.1"
#define DEFAULT_MEMORY (1024 * MIB)
#define DEFAULT_DEADLINE_MS (10 * 60 * 1000ULL)

/* clang-format off */
static const char kernel_line[] =
	/* The console is Bochs' port 0xe9, which takes a byte at once. An oops is the end. */
	"earlycon=uart8250,io,0xe9 keep_bootcon console=null printk.devkmsg=on oops=panic reboot=t "
	/* CPUID claims 3.5 GHz, but the TSC counts instructions. */
	"tsc_early_khz=" EXPANDED(BOCHS_KHZ) " tsc=reliable "
	/*
	 * CPUID gives a wrong size for the compacted XSAVE area, over which Linux would turn XSAVE
	 * off, and a wrong count of threads. With ERMS, memory is copied a byte at a time.
	 */
	"clearcpuid=xsaves,xsavec,ht,erms,"
	/* The MSRs for these are missing. */
	"acpi,aperfmperf mce=off initcall_blacklist=init_hw_perf_events,intel_epb_init,"
	"intel_idle_init,"
	/* The rest saves time. Each of these would parse the kernel's BTF. */
	"bpf_dummy_struct_ops_init,bpf_key_sig_kfuncs_init,bpf_prog_test_run_init,"
	"bpf_rstat_kfunc_init,bpf_tcp_ca_kfunc_init,cubictcp_register,kfunc_init,"
	/* These are slow by themselves. */
	"blake2s_mod_init,crypto_kdf108_init,ftrace_check_for_weak_functions,i8042_init,"
	"init_blk_tracer,jent_mod_init,load_system_certificate_list,slab_late_init,"
	"slab_sysfs_init,trace_eval_init "
	"mitigations=off init_on_alloc=0 cryptomgr.notests no_timer_check audit=0 lsm=capability";
/* clang-format on */

bool lab_inside(void)
{
	return !strcmp(getenv("PTVISOR_LAB") ?: "", "1");
}

static int settle_options(struct lab_options *options)
{
	options->cpus = options->cpus ?: 1;
	options->kernel = options->kernel ?: DEFAULT_KERNEL;
	options->memory = options->memory ?: DEFAULT_MEMORY;
	options->deadline_ms = options->deadline_ms ?: DEFAULT_DEADLINE_MS;

	if (options->cpus > BOCHS_CPUS_MAX)
		return fail("the lab has at most %d CPUs", BOCHS_CPUS_MAX);
	if (strcmp(options->kernel, "6.1") && strcmp(options->kernel, "6.12"))
		return fail("the lab's kernels are 6.1 and 6.12, not %s", options->kernel);
	if (options->memory < BOCHS_MEMORY_MIN || options->memory > BOCHS_MEMORY_MAX)
		return fail("the lab has from %llu to %llu MiB of memory, not %llu",
			    BOCHS_MEMORY_MIN / MIB, BOCHS_MEMORY_MAX / MIB, options->memory / MIB);
	return 0;
}

static int check_packages(void)
{
	static const struct {
		const char *file, *package;
	} needs[] = {
		{ BOCHS_PROGRAM, "bochs" },
		{ BOCHS_BIOS, "bochsbios" },
		{ BOCHS_DISPLAY, "bochs-term" },
		{ BUSYBOX, "busybox-static" },
	};
	int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (access(needs[i].file, R_OK))
			result = fail("the lab needs %s: install Debian's package %s",
				      needs[i].file, needs[i].package);
	return result;
}

static int write_image(struct boot_image *image, struct job *job, struct machine *machine)
{
	struct payload payload = { .file = image->file };
	char vmlinux[PATH_MAX];
	uint64_t room;
	int error;

	if (path_join(vmlinux, job->parts.kernel, "vmlinux") || boot_load_kernel(image, vmlinux))
		return -1;
	progress_begin_timed("packing files for the lab");
	error = pack_job(&payload, job);
	progress_end();
	payload_close(&payload);
	if (error)
		return -1;

	/* While the files are unpacked, tmpfs takes at most half of what the archive leaves free. */
	room = 3 * (payload.bytes + (uint64_t)payload.files * LAB_PAGE_SIZE);
	machine->memory = roundup(job->options->memory + room, MIB);
	machine->memory = MIN(machine->memory, BOCHS_MEMORY_MAX);
	return boot_finish(image, machine->memory, kernel_line);
}

static int start_machine(struct bochs *bochs, struct job *job)
{
	struct machine machine = {
		.pt_msrs = job->options->pt_msrs,
		.cpus = job->options->cpus,
		.image = memfd_create("memory", MFD_CLOEXEC),
	};
	struct boot_image image = { .file = fdopen(machine.image, "w") };
	int result;

	if (!image.file)
		return fail("cannot make the lab's memory image: %m");
	result = write_image(&image, job, &machine) ?: bochs_start(bochs, &machine);
	fclose(image.file);
	return result;
}

/* A file of the lab's must not take the number of a standard stream that is closed. */
static void fill_standard_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	close(fd);
}

static int run_job(struct job *job)
{
	struct relay_options relay = {
		.deadline_ms = job->options->deadline_ms,
		.terminal = job->terminal,
		.roots = &job->roots,
		.channel = job->options->channel,
	};
	struct bochs bochs;
	int status;

	if (start_machine(&bochs, job))
		return STATUS_ERROR;
	status = relay_run(&bochs, &relay);
	bochs_stop(&bochs);
	return status;
}

int lab_run(const struct lab_options *options, char *const argv[])
{
	struct lab_options settled = *options;
	struct job job = {
		.options = &settled,
		.argv = argv,
		.terminal = isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp(),
	};
	int status;

	if (lab_inside()) {
		message("this is the lab already");
		return STATUS_ERROR;
	}
	fill_standard_streams();
	if (settle_options(&settled) || check_packages())
		return STATUS_ERROR;
	status = parts_gather(&job.parts, &settled) ?: run_job(&job);
	free(job.roots.bytes);
	return status;
}
