#include <buildwarden/model/event.h>

#include <buildwarden/sys/units.h>

void bw_publish(struct bw_listener *listener, struct bw_event event)
{
    event.at_ms = bw_monotonic_ms();
    listener->notify(listener, &event);
}

void bw_publish_notice(struct bw_listener *listener, enum bw_notice_level level, const char *format,
                       ...)
{
    va_list arguments;
    va_start(arguments, format);
    bw_autofree char *text = bw_vformat(format, arguments);
    va_end(arguments);
    bw_publish(listener, (struct bw_event){.type = BW_EVENT_NOTICE, .notice = {level, text}});
}
