// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flow/tracer.h"

#include <linux/slab.h>

#include "vmm/vmx/ept.h"
#include "vmm/vmx/guest_cr.h"

/* Between two checks of the engine. With those of two more stops, they fit the overflow page. */
#define UNCHECKED_BYTES 1024

static void kick_writer(struct stream_writer *writer)
{
	vcpu_kick(container_of(writer, struct tracer, writer)->vmx);
}

void tracer_init(struct tracer *tracer, struct vcpu_vmx *vmx, struct lapic *apic, u32 pid)
{
	tracer->vmx = vmx;
	tracer->writer = (struct stream_writer){ kick_writer, pid, apic->initial_id };
	guest_pt_init(&tracer->guest_pt, apic, vmx->memory);
}

void tracer_free(struct tracer *tracer)
{
	if (tracer->stream)
		stream_close(tracer->stream);
	exec_watch_free(&tracer->watch, tracer->vmx);
	kvfree(tracer->stepper);
}

static enum host_flow flow_wanted(const struct pt_stream *stream)
{
	if (!stream || stream->closed)
		return HOST_FLOW_OFF;
	if (stream->engine.state == PTV_FLOW_TRACING)
		return stream->hardware ? HOST_FLOW_HARD : HOST_FLOW_SOFT;
	if (stream->engine.state == PTV_FLOW_READY &&
	    (stream->engine.config.flags & PTV_FLOW_START_AT))
		return HOST_FLOW_WAITING;
	return HOST_FLOW_OFF;
}

static enum exec_watch_purpose purpose_of(enum host_flow flow, const struct ptv_flow_config *config)
{
	if (flow == HOST_FLOW_WAITING)
		return WATCH_GUARD;
	if (config->unit == PTV_UNIT_HARDWARE || (config->flags & PTV_FLOW_CODE_BY_EPT))
		return WATCH_CAPTURE;
	return filter_has_range(&config->filter, PTV_RANGE_FILTER) ? WATCH_GUARD : WATCH_NOTHING;
}

static int follow_stream(struct tracer *tracer, enum host_flow flow)
{
	const struct ptv_flow_config *config = &tracer->stream->engine.config;
	struct exec_watch *watch = &tracer->watch;
	int err = exec_watch_start(watch, tracer->vmx,
				   flow ? purpose_of(flow, config) : WATCH_NOTHING);

	if (err)
		return err;
	if (flow == HOST_FLOW_WAITING)
		watch->ranges[0] =
			(struct ptv_flow_range){ config->start_address, config->start_address,
						 PTV_RANGE_FILTER };
	else if (watch->purpose == WATCH_GUARD)
		memcpy(watch->ranges, config->filter.ranges, sizeof(watch->ranges));
	if (tracer->stepper)
		code_forget(&tracer->stepper->planner.reader);
	tracer->flow = flow;
	tracer->generation = tracer->stream->generation;
	return 0;
}

static void apply_intercepts(const struct tracer *tracer)
{
	struct intercepts *intercepts = &tracer->vmx->intercepts;

	intercepts->untagged = tracer->engaged;
	intercepts->paging = tracer->watch.purpose != WATCH_NOTHING;
	intercepts->invlpg = tracer->watch.purpose == WATCH_CAPTURE;
	intercepts_apply(tracer->vmx);
}

static int prepare(struct tracer *tracer)
{
	enum host_flow flow = flow_wanted(tracer->stream);
	bool engaged = flow || guest_pt_is_on(&tracer->guest_pt);
	bool changed = engaged != tracer->engaged;
	int err = 0;

	if (engaged && !tracer->stepper) {
		tracer->stepper = kvzalloc(sizeof(*tracer->stepper), GFP_KERNEL_ACCOUNT);
		if (!tracer->stepper)
			return -ENOMEM;
		tracer->stepper->throttle = &tracer->throttle;
	}
	if (tracer->stream &&
	    (flow != tracer->flow || (flow && tracer->generation != tracer->stream->generation))) {
		changed = true;
		err = follow_stream(tracer, flow);
	}
	tracer->engaged = engaged;
	tracer->stepped &= engaged;
	tracer->vmx->debug.direct &= !engaged;
	if (changed) {
		if (tracer->stepper)
			step_settle(tracer->stepper, tracer->vmx);
		irq_throttle_reset(&tracer->throttle);
		apply_intercepts(tracer);
	}
	if (err || !tracer->watch.purpose || !exec_watch_has_work(&tracer->watch))
		return err;

	/* An emulated instruction belongs with the code from before the update. */
	step_settle(tracer->stepper, tracer->vmx);
	return exec_watch_update(&tracer->watch, tracer->vmx, tracer->stream);
}

int tracer_begin(struct tracer *tracer)
{
	struct pt_stream *stream = tracer->stream;
	int err;

	if (guest_pt_needs_flush(&tracer->guest_pt))
		guest_pt_flush(&tracer->guest_pt);
	if (stream && stream_lock_for_run(stream))
		return -EINTR;
	err = prepare(tracer);
	if (err)
		tracer_end(tracer);
	return err;
}

void tracer_end(struct tracer *tracer)
{
	if (tracer->stream)
		mutex_unlock(&tracer->stream->lock);
}

void tracer_settle(struct tracer *tracer)
{
	if (!tracer->stepper || !tracer->stepper->emulated)
		return;
	if (tracer->stream)
		mutex_lock(&tracer->stream->lock);
	if (!tracer->stream || !stream_needs_drain(tracer->stream))
		step_settle(tracer->stepper, tracer->vmx);
	tracer_end(tracer);
}

/* Starts the trace if the guest is where it was to start. */
static bool reached_start(const struct tracer *tracer, u64 ip)
{
	struct pt_engine *engine = &tracer->stream->engine;

	return ip == engine->config.start_address && !tracer->vmx->events.info &&
	       engine_start(engine);
}

static bool must_step(const struct tracer *tracer, u64 ip)
{
	if (tracer->watch.step_once || guest_pt_is_on(&tracer->guest_pt))
		return true;
	if (tracer->watch.purpose == WATCH_GUARD)
		return exec_watch_guards(&tracer->watch, ip);
	return tracer->flow == HOST_FLOW_SOFT;
}

/*
 * A hardware unit without linear addresses takes turns with the software unit. That one keeps an
 * event that is on its way, and leaves no page executable, so that the guest exits on its way back.
 * False if the watch must do that first.
 */
static bool choose_unit(struct tracer *tracer, const struct guest_place *place)
{
	struct pt_stream *stream = tracer->stream;
	struct exec_watch *watch = &tracer->watch;
	bool hardware = tracer_hard_needs_no_base(tracer->vmx, place) &&
			(stream->hardware || !tracer->vmx->events.info);

	if (hardware && watch->ran_in_software) {
		watch->refetch = true;
		return false;
	}
	watch->ran_in_software = !hardware;
	if (hardware != stream->hardware) {
		stream_hand_over(stream, hardware);
		tracer->flow = hardware ? HOST_FLOW_HARD : HOST_FLOW_SOFT;
	}
	return true;
}

static bool ready_unit(struct tracer *tracer, struct pt_stream *stream,
		       const struct guest_place *place)
{
	if (tracer->flow == HOST_FLOW_WAITING)
		return !reached_start(tracer, place->ip);
	if (tracer->flow && stream_lacks_lip(stream) && !choose_unit(tracer, place))
		return false;
	return tracer->flow != HOST_FLOW_HARD || tracer_hard_enter(&tracer->hard, stream);
}

static void give_orders(struct tracer *tracer, struct step_orders *orders)
{
	bool soft = tracer->flow == HOST_FLOW_SOFT;
	bool captured = tracer->watch.purpose == WATCH_CAPTURE;
	struct soft_unit **unit = orders->units;

	if (soft)
		*unit++ = &tracer->stream->soft;
	if (guest_pt_is_on(&tracer->guest_pt))
		*unit++ = &tracer->guest_pt.soft;
	*unit = NULL;
	orders->code_stream = soft && !captured ? tracer->stream : NULL;
	orders->one_insn = tracer->watch.open_count || tracer->flow == HOST_FLOW_WAITING;
	orders->may_emulate = !captured;
}

static void choose_tables(struct tracer *tracer)
{
	tracer->on_view = tracer->watch.purpose == WATCH_CAPTURE ||
			  (tracer->watch.purpose == WATCH_GUARD && !tracer->stepped);
	if (!tracer->on_view)
		return;
	ept_view_flush(&tracer->watch.view);
	vmwrite(EPT_POINTER, ept_pointer(tracer->watch.view.root));
}

bool tracer_enter(struct tracer *tracer)
{
	struct pt_stream *stream = tracer->stream;
	struct guest_place place;

	if (stream && (stream_is_full(stream) || flow_wanted(stream) != tracer->flow))
		return false;
	step_settle(tracer->stepper, tracer->vmx);
	if (guest_pt_needs_flush(&tracer->guest_pt) ||
	    (tracer->watch.purpose && exec_watch_has_work(&tracer->watch)))
		return false;

	place = step_place(tracer->vmx);
	if (stream && !ready_unit(tracer, stream, &place))
		return false;

	tracer->stepped = must_step(tracer, place.ip);
	if (tracer->stepped) {
		give_orders(tracer, &tracer->stepper->orders);
		tracer->check_at = stream ? stream->soft.packets.written + UNCHECKED_BYTES : 0;
		step_enter(tracer->stepper, tracer->vmx, &place);
	} else {
		if (tracer->flow == HOST_FLOW_SOFT)
			soft_seek(&stream->soft, &place);
		if (irq_throttle_reset(&tracer->throttle))
			vcpu_kick(tracer->vmx);
	}
	choose_tables(tracer);
	return true;
}

bool tracer_step_on(struct tracer *tracer)
{
	struct pt_stream *stream = tracer->stream;

	if (!tracer->stepped || guest_pt_needs_flush(&tracer->guest_pt) ||
	    (stream && stream->soft.packets.written >= tracer->check_at))
		return false;
	if (tracer->watch.purpose &&
	    (tracer->watch.step_once || !must_step(tracer, tracer->stepper->plan.end)))
		return false;
	if (!step_on(tracer->stepper, tracer->vmx))
		return false;
	if (stream)
		stream->stops++;
	return true;
}

/* Whether this access would not have exited without the watch. */
static bool cr_exit_is_for_watch(struct vcpu_vmx *vmx)
{
	u64 qualification = vmx->exit.qualification;
	u64 value = vmx->regs.gprs[(qualification & CONTROL_REG_ACCESS_REG) >> 8];

	if ((vmx->intercepts.logged & PTV_INTERCEPT_CR) ||
	    (qualification & CONTROL_REG_ACCESS_TYPE))
		return false;
	if ((qualification & CR_ACCESS_NUMBER) == 4)
		return !((value ^ guest_cr4(&vmx->vmcs)) & mode_mask(guest_mode(&vmx->vmcs)) &
			 ~CR4_GUEST_OWNED);
	return (qualification & CR_ACCESS_NUMBER) == 3;
}

static bool intercepted_for_tracer(struct vcpu_vmx *vmx)
{
	const struct exit_info *exit = &vmx->exit;

	switch (exit->reason) {
	case EXIT_REASON_EXCEPTION_NMI:
		return event_type(exit->intr_info) != INTR_TYPE_NMI_INTR &&
		       !(BIT(exit->intr_info & INTR_INFO_VECTOR_MASK) &
			 intercepted_exceptions(&vmx->intercepts));
	case EXIT_REASON_DR_ACCESS:
		return !(vmx->intercepts.logged & PTV_INTERCEPT_DR);
	case EXIT_REASON_CR_ACCESS:
		return cr_exit_is_for_watch(vmx);
	default:
		return exit->reason == EXIT_REASON_INVLPG || exit->reason == EXIT_REASON_INVPCID;
	}
}

/* Ends the stretch of the trace before a logged exit, so that readers can show it in its place. */
static void mark(struct tracer *tracer, bool logged)
{
	struct pt_stream *stream = tracer->stream;
	u64 before = tracer->offset;

	if (tracer->flow == HOST_FLOW_HARD || (logged && soft_leave(&stream->soft))) {
		tracer->offset = engine_sync(&stream->engine);
		tracer->marked = logged && tracer->offset != before;
	}
}

enum exit_owner tracer_exit(struct tracer *tracer, bool entered)
{
	enum exit_owner owner = OWNER_GUEST;

	if (tracer->flow == HOST_FLOW_HARD)
		tracer_hard_exit(&tracer->hard, tracer->stream, tracer->vmx, entered);
	if (tracer->on_view)
		vmwrite(EPT_POINTER, ept_pointer(tracer->vmx->memory->root));
	if (tracer->stepped && step_exit(tracer->stepper, tracer->vmx, entered))
		owner = OWNER_TRACER;
	if (!entered)
		return OWNER_GUEST;

	if (tracer->watch.purpose && exec_watch_exit(&tracer->watch, tracer->vmx, tracer->on_view))
		owner = OWNER_TRACER;
	if (owner == OWNER_GUEST && intercepted_for_tracer(tracer->vmx))
		owner = OWNER_SHARED;
	if (tracer->stream) {
		tracer->stream->stops += owner != OWNER_GUEST;
		mark(tracer, owner == OWNER_GUEST);
	}
	return owner;
}
