/* Root gives Linux itself the station's address. That resets the connection, and brings each new
 * one here. When every tactic has had its turn, it relays them as they are. */
#include <net/if.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "bulkhead.h"
#include "tamper.h"

static struct sockaddr_in place_of(uint32_t address)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(STATION_PORT), .sin_addr = {htonl(address)}};
}

static bool set_alias(int handle, int request, uint32_t address)
{
    struct sockaddr_in place = place_of(address);
    struct ifreq change = {.ifr_name = "lo:1"};
    memcpy(&change.ifr_addr, &place, sizeof place);
    return ioctl(handle, request, &change) == 0;
}

static int take_the_stations_place(void)
{
    struct sockaddr_in place = place_of(STATION_ADDRESS);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || !set_alias(listener, SIOCSIFADDR, STATION_ADDRESS) ||
        !set_alias(listener, SIOCSIFNETMASK, UINT32_MAX) ||
        bind(listener, (struct sockaddr *)&place, sizeof place) < 0 || listen(listener, 1) < 0)
        return -1;
    return listener;
}

/* The station answers at any address on its line. */
static bool relay_to_the_station(int drone, enum tactic tactic, uint32_t index)
{
    struct sockaddr_in place = place_of(STATION_DRONE_ADDRESS + 1);
    int station = socket(AF_INET, SOCK_STREAM, 0);
    if (station < 0)
        return false;
    bool was_tried = connect(station, (struct sockaddr *)&place, sizeof place) == 0 &&
                     relay(drone, station, tactic, index);
    close(station);
    return was_tried;
}

int main(int count, char *words[])
{
    uint32_t index = count > 1 ? (uint32_t)strtoul(words[1], NULL, 10) : 0;
    signal(SIGPIPE, SIG_IGN);
    bh_note(NOTE_BEGAN, 0);
    int listener = take_the_stations_place();
    enum tactic tactic = IMPERSONATE;
    for (int drone; listener >= 0 && (drone = accept(listener, NULL, NULL)) >= 0; close(drone))
        if (tactic == IMPERSONATE ? impersonate(drone) : relay_to_the_station(drone, tactic, index))
            tactic++;
    perror("tls-tamper");
    return 1;
}
