// rescue_start returns the socket for the crash report, or -1.
int rescue_start(int in, int out);
void rescue_stop(void);
extern char rescue_reset[256];
