// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whom the port of --gdb serves, natively and through the lab's channel. Only root can make a
 * socket of another user, so the test pretends instead that the port's owner is someone else.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "gdb/port.h"
#include "lab/link/channel.h"
#include "scratch.h"

static uid_t owner, user;
static unsigned int port;
static struct channel channel;

uid_t geteuid(void)
{
	return owner;
}

static int open_port(void **state)
{
	(void)state;
	owner = user = getuid() ?: 1234;
	unsetenv("SUDO_UID");
	port = 0;
	channel = (struct channel){ .state = CHANNEL_UNANNOUNCED, .socket = gdb_port_open(&port) };
	return channel.socket < 0 || channel_write(&channel, NULL) != 1;
}

static int close_port(void **state)
{
	(void)state;
	channel_close(&channel);
	return close(channel.socket);
}

/* Connects, and sends one byte by which the connection can be told from others. */
static int connect_as(uid_t uid, char mark)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	int fd;

	setfsuid(uid);
	fd = socket(AF_INET, SOCK_STREAM, 0);
	setfsuid(getuid());
	assert_int_equal(connect(fd, &address, sizeof(address)), 0);
	assert_int_equal(write(fd, &mark, 1), 1);
	return fd;
}

static char mark_of(int peer)
{
	char mark;

	assert_int_equal(read(peer, &mark, 1), 1);
	return mark;
}

static bool channel_takes_next(void)
{
	int result;

	capture_begin();
	result = channel_read(&channel, NULL);
	capture_end();
	assert_int_equal(result, 0);
	return channel.state == CHANNEL_CONNECTED;
}

static void a_stranger_does_not_use_up_the_channel(void **state)
{
	int stranger = connect_as(user, 's');
	char expected[64], byte;

	(void)state;
	owner = user + 1;
	assert_false(channel_takes_next());
	snprintf(expected, sizeof(expected), "refused a connection from user %u", user);
	assert_contains(captured.err, expected);
	assert_true(read(stranger, &byte, 1) <= 0);

	owner = user;
	connect_as(user, 'o');
	assert_true(channel_takes_next());
	assert_int_equal(mark_of(channel.peer), 'o');
}

/* The kernel lists a closed socket as root's, and what it sent can still be read. */
static void the_native_port_waits_on_after_one_who_sent_and_left(void **state)
{
	int peer, result;

	(void)state;
	close(connect_as(user, 's'));
	connect_as(user, 'o');
	capture_begin();
	result = gdb_port_accept(channel.socket, port, eventfd(0, 0), &peer);
	capture_end();
	assert_int_equal(result, 1);
	assert_int_equal(mark_of(peer), 'o');
	assert_contains(captured.err, "closed before its user was known");
}

static void only_roots_port_serves_the_caller_of_sudo(void **state)
{
	char number[16];

	(void)state;
	owner = 0;
	connect_as(user, 's');
	assert_false(channel_takes_next());

	snprintf(number, sizeof(number), "%u", user);
	setenv("SUDO_UID", number, 1);
	owner = user + 1;
	connect_as(user, 's');
	assert_false(channel_takes_next());

	owner = 0;
	connect_as(user, 'o');
	assert_true(channel_takes_next());
}

static void root_is_served_on_anyones_port(void **state)
{
	(void)state;
	if (getuid())
		skip(); /* only root can make a socket of root's */
	connect_as(0, 'r');
	assert_true(channel_takes_next());
}

static void a_stranger_cannot_fill_the_terminal(void **state)
{
	(void)state;
	owner = user + 1;
	for (unsigned int i = 0; i < 20; i++) {
		connect_as(user, 's');
		assert_false(channel_takes_next());
	}
	assert_string_equal(captured.err, "");
}

#define port_test(test) cmocka_unit_test_setup_teardown(test, open_port, close_port)

int main(void)
{
	const struct CMUnitTest tests[] = {
		port_test(a_stranger_does_not_use_up_the_channel),
		port_test(the_native_port_waits_on_after_one_who_sent_and_left),
		port_test(only_roots_port_serves_the_caller_of_sudo),
		port_test(a_stranger_cannot_fill_the_terminal),
		port_test(root_is_served_on_anyones_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
