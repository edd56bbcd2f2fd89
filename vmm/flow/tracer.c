// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flow/tracer.h"

#include <linux/slab.h>

#include "vmm/cpu/cr.h"
#include "vmm/vmx/ept.h"
#include "vmm/session/session.h"
#include "vmm/cpu/vcpu.h"

/* Between two checks of the engine. With those of two more stops, they fit the overflow page. */
#define UNCHECKED_BYTES 1024

static void kick_writer(struct stream_writer *writer)
{
	vcpu_kick(container_of(writer, struct vcpu, tracer.writer));
}

int tracer_create(struct vcpu *vcpu)
{
	struct tracer *tracer = &vcpu->tracer;
	struct pt_stream *stream;

	guest_pt_init(vcpu);
	tracer->writer = (struct stream_writer){ kick_writer, vcpu->vm->pid, vcpu->id };
	stream = session_add_stream(vcpu->vm->session, &tracer->writer);
	tracer->stream = IS_ERR(stream) ? NULL : stream;
	return PTR_ERR_OR_ZERO(stream);
}

void tracer_free(struct vcpu *vcpu)
{
	struct tracer *tracer = &vcpu->tracer;

	if (tracer->stream)
		stream_close(tracer->stream);
	exec_watch_free(&tracer->watch, vcpu);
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
	if (flow == HOST_FLOW_HARD || (config->flags & PTV_FLOW_CODE_BY_EPT))
		return WATCH_CAPTURE;
	return filter_has_range(&config->filter, PTV_RANGE_FILTER) ? WATCH_GUARD : WATCH_NOTHING;
}

static int follow_stream(struct vcpu *vcpu, enum host_flow flow)
{
	struct tracer *tracer = &vcpu->tracer;
	const struct ptv_flow_config *config = &tracer->stream->engine.config;
	struct exec_watch *watch = &tracer->watch;
	int err = exec_watch_start(watch, vcpu, flow ? purpose_of(flow, config) : WATCH_NOTHING);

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

static int prepare(struct vcpu *vcpu)
{
	struct tracer *tracer = &vcpu->tracer;
	enum host_flow flow = flow_wanted(tracer->stream);
	bool engaged = flow || guest_pt_is_on(&vcpu->guest_pt);
	bool changed = engaged != tracer->engaged;
	int err = 0;

	if (engaged && !tracer->stepper) {
		tracer->stepper = kvzalloc(sizeof(*tracer->stepper), GFP_KERNEL_ACCOUNT);
		if (!tracer->stepper)
			return -ENOMEM;
	}
	if (tracer->stream &&
	    (flow != tracer->flow || (flow && tracer->generation != tracer->stream->generation))) {
		changed = true;
		err = follow_stream(vcpu, flow);
	}
	tracer->engaged = engaged;
	tracer->stepped &= engaged;
	vcpu->debug.direct &= !engaged;
	if (changed) {
		if (tracer->stepper)
			step_settle(tracer->stepper);
		irq_throttle_reset(&tracer->throttle);
		vmcs_apply_intercepts(vcpu);
	}
	if (err || !tracer->watch.purpose || !exec_watch_has_work(&tracer->watch))
		return err;

	/* An emulated instruction belongs with the code from before the update. */
	step_settle(tracer->stepper);
	return exec_watch_update(&tracer->watch, vcpu, tracer->stream);
}

int tracer_begin(struct vcpu *vcpu)
{
	struct pt_stream *stream = vcpu->tracer.stream;
	int err;

	if (guest_pt_needs_flush(&vcpu->guest_pt))
		guest_pt_flush(vcpu);
	if (stream && stream_lock_for_run(stream))
		return -EINTR;
	err = prepare(vcpu);
	if (err)
		tracer_end(vcpu);
	return err;
}

void tracer_end(struct vcpu *vcpu)
{
	if (vcpu->tracer.stream)
		mutex_unlock(&vcpu->tracer.stream->lock);
}

void tracer_settle(struct vcpu *vcpu)
{
	struct tracer *tracer = &vcpu->tracer;

	if (!tracer->stepper || !tracer->stepper->emulated)
		return;
	if (tracer->stream)
		mutex_lock(&tracer->stream->lock);
	if (!tracer->stream || !stream_needs_drain(tracer->stream))
		step_settle(tracer->stepper);
	tracer_end(vcpu);
}

/* Starts the trace if the guest is where it was to start. */
static bool reached_start(const struct vcpu *vcpu, u64 ip)
{
	struct pt_engine *engine = &vcpu->tracer.stream->engine;

	return ip == engine->config.start_address && !vcpu->events.info && engine_start(engine);
}

static bool must_step(const struct vcpu *vcpu, u64 ip)
{
	const struct tracer *tracer = &vcpu->tracer;

	if (tracer->watch.step_once || guest_pt_is_on(&vcpu->guest_pt))
		return true;
	if (tracer->watch.purpose == WATCH_GUARD)
		return exec_watch_guards(&tracer->watch, ip);
	return tracer->flow == HOST_FLOW_SOFT;
}

static void give_orders(struct vcpu *vcpu, struct step_orders *orders)
{
	struct tracer *tracer = &vcpu->tracer;
	bool soft = tracer->flow == HOST_FLOW_SOFT;
	bool captured = tracer->watch.purpose == WATCH_CAPTURE;
	struct soft_unit **unit = orders->units;

	if (soft)
		*unit++ = &tracer->stream->soft;
	if (guest_pt_is_on(&vcpu->guest_pt))
		*unit++ = &vcpu->guest_pt.soft;
	*unit = NULL;
	orders->code_stream = soft && !captured ? tracer->stream : NULL;
	orders->one_insn = tracer->watch.open_count || tracer->flow == HOST_FLOW_WAITING;
	orders->may_emulate = !captured;
}

static void choose_tables(struct vcpu *vcpu)
{
	struct tracer *tracer = &vcpu->tracer;

	tracer->on_view = tracer->watch.purpose == WATCH_CAPTURE ||
			  (tracer->watch.purpose == WATCH_GUARD && !tracer->stepped);
	if (!tracer->on_view)
		return;
	ept_view_flush(&tracer->watch.view);
	vmwrite(EPT_POINTER, ept_pointer(tracer->watch.view.root));
}

bool tracer_enter(struct vcpu *vcpu)
{
	struct tracer *tracer = &vcpu->tracer;
	struct pt_stream *stream = tracer->stream;
	struct guest_place place;

	if (stream && (stream_is_full(stream) || flow_wanted(stream) != tracer->flow))
		return false;
	step_settle(tracer->stepper);
	if (guest_pt_needs_flush(&vcpu->guest_pt) ||
	    (tracer->watch.purpose && exec_watch_has_work(&tracer->watch)))
		return false;

	place = step_place(vcpu);
	if (tracer->flow == HOST_FLOW_WAITING && reached_start(vcpu, place.ip))
		return false;
	if (tracer->flow == HOST_FLOW_HARD && !tracer_hard_enter(vcpu))
		return false;

	tracer->stepped = must_step(vcpu, place.ip);
	if (tracer->stepped) {
		give_orders(vcpu, &tracer->stepper->orders);
		tracer->check_at = stream ? stream->soft.packets.written + UNCHECKED_BYTES : 0;
		step_enter(tracer->stepper, vcpu, &place);
	} else {
		if (tracer->flow == HOST_FLOW_SOFT)
			soft_seek(&stream->soft, &place);
		if (irq_throttle_reset(&tracer->throttle))
			vcpu_kick(vcpu);
	}
	choose_tables(vcpu);
	return true;
}

bool tracer_step_on(struct vcpu *vcpu)
{
	struct tracer *tracer = &vcpu->tracer;
	struct pt_stream *stream = tracer->stream;

	if (!tracer->stepped || guest_pt_needs_flush(&vcpu->guest_pt) ||
	    (stream && stream->soft.packets.written >= tracer->check_at))
		return false;
	if (tracer->watch.purpose &&
	    (tracer->watch.step_once || !must_step(vcpu, tracer->stepper->plan.end)))
		return false;
	if (!step_on(tracer->stepper, vcpu))
		return false;
	if (stream)
		stream->stops++;
	return true;
}

static bool intercepted_for_tracer(const struct vcpu *vcpu)
{
	const struct exit_info *exit = &vcpu->exit;

	switch (exit->reason) {
	case EXIT_REASON_EXCEPTION_NMI:
		return event_type(exit->intr_info) != INTR_TYPE_NMI_INTR &&
		       !(BIT(exit->intr_info & INTR_INFO_VECTOR_MASK) &
			 vmcs_logged_exceptions(vcpu));
	case EXIT_REASON_DR_ACCESS:
		return !(vcpu->intercepts & PTV_INTERCEPT_DR);
	case EXIT_REASON_CR_ACCESS:
		return cr_exit_is_for_watch(vcpu);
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

enum exit_owner tracer_exit(struct vcpu *vcpu, bool entered)
{
	struct tracer *tracer = &vcpu->tracer;
	enum exit_owner owner = OWNER_GUEST;

	if (tracer->flow == HOST_FLOW_HARD)
		tracer_hard_exit(vcpu, entered);
	if (tracer->on_view)
		vmwrite(EPT_POINTER, ept_pointer(vcpu->vm->memory.root));
	if (tracer->stepped && step_exit(tracer->stepper, vcpu, entered))
		owner = OWNER_TRACER;
	if (!entered)
		return OWNER_GUEST;

	if (tracer->watch.purpose && exec_watch_exit(&tracer->watch, vcpu, tracer->on_view))
		owner = OWNER_TRACER;
	if (owner == OWNER_GUEST && intercepted_for_tracer(vcpu))
		owner = OWNER_SHARED;
	if (tracer->stream) {
		tracer->stream->stops += owner != OWNER_GUEST;
		mark(tracer, owner == OWNER_GUEST);
	}
	return owner;
}
