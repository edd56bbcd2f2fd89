/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The ioctls of the control device. One open file is one session: it is started once, drained
 * while guests run, stopped, and drained to the end. Closing it lets its guests run on untraced.
 *
 * poll() reports POLLIN when a log sub-buffer is complete or a vCPU waits for a drain.
 * Reserved fields must be 0. Every call can fail with EFAULT.
 */
#ifndef PTVISOR_CONTROL_H
#define PTVISOR_CONTROL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PTV_VM_DEVICE "/dev/ptvisor"
#define PTV_CONTROL_DEVICE "/dev/ptvisor-trace"

#define PTV_IOCTL_TYPE 0xb9

enum ptv_scope {
	/* VMs that the caller's process, or a descendant of it, creates from now on. */
	PTV_SCOPE_FAMILY,
	/* The events of every VM, running ones too. One such session at a time, and no flow. */
	PTV_SCOPE_MACHINE,
};

/* Exits that exist only to be logged. A VM's family session decides, else the machine session. */
#define PTV_INTERCEPT_FAULTS (1U << 0) /* all exceptions */
#define PTV_INTERCEPT_CR (1U << 1) /* CR3, and every change of CR0 and CR4 */
#define PTV_INTERCEPT_DR (1U << 2) /* every debug register access */

#define PTV_SUBBUF_MIN_BYTES (1U << 10)
#define PTV_SUBBUF_MAX_BYTES (16U << 20)
#define PTV_SUBBUF_MIN_COUNT 2U
#define PTV_LOG_MAX_BYTES (1U << 30) /* per host CPU */

struct ptv_session_config {
	__u32 scope; /* enum ptv_scope */
	__u32 intercepts; /* PTV_INTERCEPT_* */
	__u32 subbuf_bytes;
	__u32 subbuf_count;
	__u64 reserved[4];
};

struct ptv_session_status {
	__u64 lost_records;
	__u32 cpus; /* logs are numbered from 0 to cpus - 1 */
	__u32 streams; /* flow streams so far, numbered from 0 in the order of vCPU creation */
	__u64 reserved[4];
};

/* Where a read puts its bytes: they are appended at offset, which then moves past them. */
struct ptv_output {
	__u64 address;
	__u64 length;
	__u64 offset;
};

struct ptv_read {
	__u32 source; /* a host CPU for the log, a stream for flow and code */
	__u32 reserved;
	struct ptv_output output;
};

enum ptv_flow_state {
	PTV_FLOW_DISABLED, /* no buffer */
	PTV_FLOW_READY, /* a buffer, and a unit that is not yet programmed */
	PTV_FLOW_TRACING,
	PTV_FLOW_PAUSED, /* the vCPU waits for its buffer to be drained */
	PTV_FLOW_STOPPED, /* the buffer holds the end of the trace */
	PTV_FLOW_ERROR, /* the unit set IA32_RTIT_STATUS.Error */
};

enum ptv_flow_unit {
	PTV_UNIT_SOFTWARE = 1,
};

/* The main buffer is 4 KiB times a power of two. An overflow page follows it. */
#define PTV_FLOW_MIN_BYTES (4U << 10)
#define PTV_FLOW_DEFAULT_BYTES (2U << 20)
#define PTV_FLOW_MAX_BYTES (128U << 20)
#define PTV_FLOW_OVERFLOW_BYTES (4U << 10)

struct ptv_flow_config {
	__u64 buffer_bytes;
	__u64 reserved[31];
};

struct ptv_flow_status {
	__u32 stream; /* in; the rest is out */
	__u32 pid;
	__u32 vcpu;
	__u32 state; /* enum ptv_flow_state */
	__u32 unit; /* enum ptv_flow_unit */
	__u32 reserved0;
	__u64 rtit_ctl; /* as it is while tracing */
	__u64 fills; /* how often the main buffer filled */
	__u64 gaps; /* how often the unit lost the guest; each is an OVF packet */
	__u64 stops; /* exits that the tracer caused, which the event log leaves out */
	__u64 reserved[9];
};

/*
 * A stream's code is a sequence of these, each followed by its bytes. From trace_offset in the PT
 * stream on, the bytes are at the linear address, until a later record covers them. A PSB starts
 * at trace_offset, and the packets before it end with tracing disabled.
 */
struct ptv_code_record {
	__u64 trace_offset;
	__u64 address;
	__u32 size; /* 1 to PTV_CODE_MAX_BYTES; a record stays within one page */
	__u32 reserved;
};

#define PTV_CODE_MAX_BYTES 4096U

/*
 * Asks for the flow of every vCPU of the session, from its first instruction. Comes before
 * PTV_SESSION_START. EINVAL: a bad size. EBUSY: the session has started.
 */
#define PTV_FLOW_SETUP _IOW(PTV_IOCTL_TYPE, 0x10, struct ptv_flow_config)

/*
 * EINVAL: a value out of range, or flow with PTV_SCOPE_MACHINE. EBUSY: started before, or the
 * machine or this process has a session of that scope already. ENOMEM.
 */
#define PTV_SESSION_START _IOW(PTV_IOCTL_TYPE, 0x01, struct ptv_session_config)

/* Ends all writing, so that the reads can reach the end. EINVAL, as for all below: not started. */
#define PTV_SESSION_STOP _IO(PTV_IOCTL_TYPE, 0x02)

#define PTV_SESSION_STATUS _IOR(PTV_IOCTL_TYPE, 0x03, struct ptv_session_status)

/*
 * Takes as many bytes as fit from one host CPU's records, without the magic. A record may be
 * split between two calls. Never waits. ENOENT: no such CPU.
 */
#define PTV_LOG_READ _IOWR(PTV_IOCTL_TYPE, 0x04, struct ptv_read)

/* ENOENT, as for the two reads: no such stream. */
#define PTV_FLOW_STATUS _IOWR(PTV_IOCTL_TYPE, 0x11, struct ptv_flow_status)

/*
 * Takes all packets of a buffer that is full or stopped, and lets the vCPU go on; takes nothing
 * from any other. ENOSPC: they do not fit, and stay. buffer_bytes + PTV_FLOW_OVERFLOW_BYTES
 * always fit.
 */
#define PTV_FLOW_READ _IOWR(PTV_IOCTL_TYPE, 0x12, struct ptv_read)

/* Takes as many bytes as fit from a stream's code records. Never waits. */
#define PTV_CODE_READ _IOWR(PTV_IOCTL_TYPE, 0x13, struct ptv_read)

#endif
