#include "rescue.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

char rescue_reset[256];

static int in, out;          // the terminal
static struct termios modes; // as it was found
static int report[2];        // a socket for the runtime's copy of the crash report
static int held[2];          // a pipe in place of standard error
static int errors;           // the real standard error
static pthread_t thread;
static int running;

static void put(int fd, const char *bytes, size_t n) {
	for (ssize_t done; n > 0 && (done = write(fd, bytes, n)) > 0; n -= done)
		bytes += done;
}

static void *watch(void *unused) {
	char buf[4096];
	if (read(report[0], buf, 1) > 0) {
		tcsetattr(in, TCSANOW, &modes);
		put(out, rescue_reset, strlen(rescue_reset));
	}
	// The second round is for a write that came just before the switch.
	for (int round = 0; round < 2; round++) {
		for (ssize_t n; (n = read(held[0], buf, sizeof buf)) > 0;)
			put(errors, buf, n);
		dup2(errors, STDERR_FILENO);
	}
	while (read(report[0], buf, sizeof buf) > 0) {
	}
	return unused;
}

static void close_all(void) {
	close(report[0]);
	close(held[0]);
	close(errors);
}

static int start_thread(void) {
	sigset_t all, before; // signals are for the runtime's threads
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&thread, NULL, watch, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure;
}

int rescue_start(int terminal_in, int terminal_out) {
	in = terminal_in, out = terminal_out;
	report[0] = report[1] = held[0] = held[1] = errors = -1;
	int least = 1;
	running = !(tcgetattr(in, &modes) ||
		(errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) < 0 ||
		socketpair(AF_UNIX, SOCK_STREAM, 0, report) || fcntl(report[0], F_SETFD, FD_CLOEXEC) ||
		setsockopt(report[0], SOL_SOCKET, SO_RCVBUF, &least, sizeof least) ||
		setsockopt(report[1], SOL_SOCKET, SO_SNDBUF, &least, sizeof least) ||
		pipe(held) || fcntl(held[0], F_SETFD, FD_CLOEXEC) ||
		fcntl(held[0], F_SETFL, O_NONBLOCK) || fcntl(held[1], F_SETFL, O_NONBLOCK) ||
		start_thread());
	if (running) {
		dup2(held[1], STDERR_FILENO);
	} else {
		close(report[1]);
		close_all();
	}
	close(held[1]);
	return running ? report[1] : -1;
}

void rescue_stop(void) {
	if (running) {
		running = 0;
		shutdown(report[0], SHUT_RDWR);
		pthread_join(thread, NULL);
		close_all();
	}
}
