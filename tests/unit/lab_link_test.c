// SPDX-License-Identifier: GPL-2.0-only
/* Both ends of the lab's link, on one disk image. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lab/link/link.h"
#include "scratch.h"
#include "seeded.h"

static struct link host, lab;
static struct frame frame;

static int connect_ends(void **state)
{
	int image = memfd_create("disk", 0);

	(void)state;
	host = (struct link){ .disk = disk_from_image(image), .end = LINK_HOST };
	lab = (struct link){ .disk = disk_from_image(image), .end = LINK_LAB };
	return ftruncate(image, 2L * LINK_HALF_SECTORS * SECTOR_SIZE);
}

static int disconnect_ends(void **state)
{
	(void)state;
	return close(host.disk.fd);
}

/* The frame that is sent as the given one in a row. */
static const struct frame *numbered(unsigned int number)
{
	static const uint32_t lengths[] = { 0, 1, 503, 504, 505, 4096, FRAME_DATA_MAX };

	frame.value = number;
	frame.length = lengths[number % 7];
	for (uint32_t i = 0; i < frame.length; i += 101)
		frame.data[i] = (char)(number + i);
	return &frame;
}

static void frames_arrive_in_order_whoever_runs_ahead(void **state)
{
	struct link *ends[] = { &host, &lab };
	unsigned int sent[2] = {}, taken[2] = {};

	(void)state;
	seeded_start(1);
	while (taken[0] < 1000 || taken[1] < 1000) {
		size_t end = seeded_below(2), burst = seeded_below(2 * LINK_FRAMES);
		struct link *link = ends[end];

		assert_int_equal(link_poll(link), 0);
		for (size_t i = 0; i < burst && link_has_room(link); i++)
			assert_int_equal(link_send(link, numbered(sent[end]++)), 0);
		assert_in_range(sent[end] - taken[!end], 0, LINK_FRAMES);

		for (burst = seeded_below(2 * LINK_FRAMES); burst && link_peek(link); burst--) {
			numbered(taken[end]++);
			assert_memory_equal(&link->in, &frame, FRAME_HEADER_SIZE + frame.length);
			assert_int_equal(link_take(link), 0);
		}
	}
}

static void a_signal_passes_a_full_ring(void **state)
{
	(void)state;
	while (link_has_room(&host))
		link_send(&host, numbered(1));
	link_send_signal(&host, SIGINT);
	link_poll(&lab);
	assert_int_equal(lab.peer.signal, SIGINT);
}

static void delivery_resumes_where_a_full_pipe_stopped_it(void **state)
{
	static char received[FRAME_DATA_MAX];
	size_t size = 0;
	int ends[2], done;

	(void)state;
	assert_int_equal(pipe(ends), 0);
	fcntl(ends[1], F_SETPIPE_SZ, 4096);
	link_send(&lab, numbered(6));
	link_poll(&host);
	assert_int_equal(link_peek(&host), 1);

	assert_int_equal(link_deliver(&host, ends[1]), 0);
	do {
		done = link_deliver(&host, ends[1]);
		size += read(ends[0], received + size, sizeof(received) - size);
	} while (!done);
	assert_int_equal(size, FRAME_DATA_MAX);
	assert_memory_equal(received, frame.data, size);
}

static void an_overlong_frame_is_refused(void **state)
{
	int result;

	(void)state;
	link_send(&lab, numbered(0));
	frame.length = FRAME_DATA_MAX + 1;
	lab.disk.write(&lab.disk, LINK_HALF_SECTORS + 1, &frame, 1);
	link_poll(&host);

	capture_begin();
	result = link_peek(&host);
	capture_end();
	assert_int_equal(result, -1);
	assert_contains(captured.err, "damaged frame");
}

#define link_test(test) cmocka_unit_test_setup_teardown(test, connect_ends, disconnect_ends)

int main(void)
{
	const struct CMUnitTest tests[] = {
		link_test(frames_arrive_in_order_whoever_runs_ahead),
		link_test(a_signal_passes_a_full_ring),
		link_test(delivery_resumes_where_a_full_pipe_stopped_it),
		link_test(an_overlong_frame_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
