// SPDX-License-Identifier: GPL-2.0-only
#include "flow/pt_config.h"

#include <ptvisor/rtit.h>

#define CORE_FAMILY 6

enum model {
	BROADWELL = 0x3d,
	SAPPHIRE_RAPIDS = 0x8f,
	ALDER_LAKE = 0x97,
	JASPER_LAKE = 0x9c,
	GRANITE_RAPIDS = 0xad,
	GRANITE_RAPIDS_D = 0xae,
	SIERRA_FOREST = 0xaf,
	GRAND_RIDGE = 0xb6,
	ALDER_LAKE_N = 0xbe,
	EMERALD_RAPIDS = 0xcf,
	CLEARWATER_FOREST = 0xdd,
};

static struct pt_cpu to_libipt(struct cpu_model cpu)
{
	return (struct pt_cpu){ pcv_intel, cpu.family, cpu.model, cpu.stepping };
}

/* The newest of the same line: Xeon, Atom or client. */
static enum model newest_relative(struct cpu_model cpu)
{
	if (cpu.family != CORE_FAMILY)
		return SAPPHIRE_RAPIDS;
	switch (cpu.model) {
	case GRANITE_RAPIDS:
	case GRANITE_RAPIDS_D:
	case EMERALD_RAPIDS:
		return SAPPHIRE_RAPIDS;
	case SIERRA_FOREST:
	case GRAND_RIDGE:
	case ALDER_LAKE_N:
	case CLEARWATER_FOREST:
		return JASPER_LAKE;
	default:
		return cpu.model < ALDER_LAKE ? BROADWELL : ALDER_LAKE;
	}
}

struct cpu_model nearest_known_cpu(struct cpu_model cpu)
{
	struct pt_cpu wanted = to_libipt(cpu);
	struct pt_errata errata;

	if (pt_cpu_errata(&errata, &wanted) >= 0)
		return cpu;
	return (struct cpu_model){ .family = CORE_FAMILY, .model = newest_relative(cpu) };
}

static struct pt_conf_addr_filter address_filter(const struct ptv_flow_range *ranges)
{
	return (struct pt_conf_addr_filter){
		.config.ctl = { ranges[0].kind, ranges[1].kind, ranges[2].kind, ranges[3].kind },
		.addr0_a = ranges[0].first,
		.addr0_b = ranges[0].last,
		.addr1_a = ranges[1].first,
		.addr1_b = ranges[1].last,
		.addr2_a = ranges[2].first,
		.addr2_b = ranges[2].last,
		.addr3_a = ranges[3].first,
		.addr3_b = ranges[3].last,
	};
}

struct pt_config flow_pt_config(const struct flow_source *source)
{
	struct pt_config config;

	_Static_assert(PTV_RANGE_STOP == PT_ADDR_CFG_STOP, "a range's kind is its ADDRn_CFG");
	pt_config_init(&config);

	/* libipt's type is also that of its encoder; a decoder does not write. */
	config.begin = (uint8_t *)source->trace.bytes;
	config.end = config.begin ? config.begin + source->trace.size : NULL;
	config.addr_filter = address_filter(source->setup.filter.ranges);

	/* The software unit has no errata, whatever CPU it runs on. */
	if (source->setup.unit != FLOW_UNIT_SOFTWARE && source->cpu.family) {
		config.cpu = to_libipt(nearest_known_cpu(source->cpu));
		pt_cpu_errata(&config.errata, &config.cpu);
	}
	return config;
}
