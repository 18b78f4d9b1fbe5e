#include "gate.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int bw_link_open(const char *socket_path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(socket_path) >= sizeof address.sun_path)
        return -1;
    memcpy(address.sun_path, socket_path, strlen(socket_path));

    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (link >= 0 &&
        TEMP_FAILURE_RETRY(connect(link, (struct sockaddr *)&address, sizeof address)) < 0)
        bw_close(&link);
    return link;
}

bool bw_link_tell(int link, struct bw_gate_report report)
{
    report.protocol = BW_GATE_PROTOCOL;
    return TEMP_FAILURE_RETRY(send(link, &report, sizeof report, MSG_NOSIGNAL)) > 0;
}

bool bw_link_ask(int link, struct bw_gate_report report, struct bw_gate_order *order)
{
    memset(order, 0, sizeof *order);
    /* Two bytes short, so that the list of outputs always has its end. */
    return bw_link_tell(link, report) &&
           TEMP_FAILURE_RETRY(recv(link, order, sizeof *order - 2, 0)) > 0;
}
