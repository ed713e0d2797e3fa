#pragma once

#define WEIR_VERSION "0.1.0"

/* Raise it in a release that adds a command, a message or a format, and use the addition only once
 * the image's feature version has reached it. The upgrade test builds with the next. */
#ifndef WEIR_FEATURE_VERSION
#define WEIR_FEATURE_VERSION 1
#endif
