"""What names say: the words in one, and the method names that the standard library uses too."""

import re
from collections.abc import AsyncGenerator, Generator
from contextlib import AsyncExitStack, ExitStack
from functools import lru_cache
from pathlib import Path

Words = tuple[str, ...]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_FILLERS = frozenset({"abstract", "base", "mixin", "obj", "object"})

# The methods of everyday objects, from strings and files to loggers and sockets.
STANDARD_METHODS = frozenset(
    """
    _asdict _replace abort absolute accept aclose acquire acquire_lock add addFilter addHandler add_argument
    add_argument_group add_done_callback add_header add_mutually_exclusive_group add_note add_reader add_section
    add_signal_handler add_subparsers add_writer addfile append appendChild appendleft as_bytes as_integer_ratio
    as_posix as_string as_tuple as_uri asend astimezone at_eof athrow attach backup begin betavariate bind bit_count
    bit_length blobopen buffer_info byteswap bz2open callHandlers call_at call_exception_handler call_later call_soon
    call_soon_threadsafe callback can_write_eof cancel cancelled cancelling capitalize casefold cast center chmod choice
    choices chown cipher clear cloneNode close combine commit communicate compile compress compression conjugate connect
    connect_accepted_socket connect_ex connect_read_pipe connect_write_pipe convert_arg_line_to_args copy count
    createAttribute createAttributeNS createCDATASection createComment createDocumentFragment createElement
    createElementNS createLock createProcessingInstruction createTextNode create_aggregate create_collation
    create_connection create_datagram_endpoint create_function create_future create_server create_task
    create_unix_connection create_unix_server create_window_function critical ctime cursor cwd date debug decode
    decompress default_exception_handler defaults del_param deserialize detach difference difference_update digest
    discard do_handshake done drain dst dump dumps dup elements emit empty encode end endheaders endswith enter_context
    error exception execute executemany executescript exists exit expand expandtabs expanduser expovariate extend
    extendleft extract extractall extractfile fatal feed_data feed_eof fetchall fetchmany fetchone fileno fileobject
    filter find findCaller findall finditer findtext flush format format_help format_map format_usage from_bytes
    frombytes fromfile fromhex fromisocalendar fromisoformat fromkeys fromlist fromordinal fromtimestamp fromunicode
    fromutc full fullmatch gammavariate gauss get getAttribute getAttributeNS getAttributeNode getAttributeNodeNS
    getChild getEffectiveLevel getElementById getElementsByTagName getElementsByTagNameNS getInterface getMessage
    getName getUserData get_all get_boundary get_channel_binding get_charset get_charsets get_content_charset
    get_content_disposition get_content_maintype get_content_subtype get_content_type get_coro get_debug get_default
    get_default_type get_exception_handler get_extra_info get_filename get_identifiers get_inheritable get_key get_loop
    get_map get_name get_nowait get_param get_params get_payload get_stack get_task_factory get_unixfrom getaddrinfo
    getblocking getboolean getbuffer getcode getfloat getheader getheaders getinfo getint getlimit getmember getmembers
    getnameinfo getnames getpeercert getpeername getrandbits getresponse getroot getsockname getsockopt getstate
    gettarinfo gettimeout geturl getvalue glob group groupdict groups gzopen handle handleError hardlink_to hasAttribute
    hasAttributeNS hasAttributes hasChildNodes hasHandlers has_option has_section hex hexdigest home importNode index
    info infolist inode insert insertBefore interrupt intersection intersection_update isDaemon isEnabledFor isSameNode
    isSet isSupported is_absolute is_alive is_block_device is_char_device is_closed is_closing is_dir is_fifo is_file
    is_integer is_mount is_multipart is_nan is_relative_to is_reserved is_running is_set is_socket is_symlink is_valid
    isalnum isalpha isascii isatty isclosed isdecimal isdigit isdisjoint isidentifier islower isnumeric isocalendar
    isoformat isoweekday isprintable isspace issubset issuperset istitle isupper items iter iter_unpack iterdir iterdump
    iterfind itertext join joinpath keys kill lchmod link_to list listen ljust load loadXML loads locked locked_lock log
    lognormvariate lower lstat lstrip makeRecord makedev makedir makeelement makefifo makefile makelink maketrans
    makeunknown map match mkdir modify most_common move_to_end mro namelist next normalize normalvariate notify
    notifyAll notify_all now open options optionxform owner pack pack_into paretovariate parse parse_args
    parse_intermixed_args parse_known_args parse_known_intermixed_args partition peek pending poll pop pop_all popitem
    popleft print_help print_stack print_usage printdir push put put_nowait putheader putrequest qsize quantize
    randbytes randint random randrange raw_items read read1 read_bytes read_dict read_file read_string read_text
    readable readexactly readfp readinto readinto1 readline readlines readlink readuntil reconfigure recv recv_into
    recvfrom recvfrom_into recvmsg recvmsg_into register relative_to release release_lock remove removeAttribute
    removeAttributeNS removeAttributeNode removeAttributeNodeNS removeChild removeFilter removeHandler
    remove_done_callback remove_option remove_reader remove_section remove_signal_handler remove_writer removeprefix
    removesuffix rename renameNode replace replaceChild replace_header request resolve response_class result reverse
    rfind rglob rindex rjust rmdir rollback rotate rpartition rsplit rstrip run run_forever run_in_executor
    run_until_complete running safe_substitute samefile sample saveXML scanner search sections seed seek seekable select
    selected_alpn_protocol selected_npn_protocol send send_signal sendall sendfile sendmsg sendmsg_afalg sendto
    serialize set setAttribute setAttributeNS setAttributeNode setAttributeNodeNS setDaemon setFormatter setIdAttribute
    setIdAttributeNS setIdAttributeNode setLevel setName setUserData set_authorizer set_boundary set_charset set_debug
    set_debuglevel set_default_executor set_default_type set_defaults set_exception set_exception_handler
    set_inheritable set_name set_param set_payload set_progress_handler set_raw set_result set_running_or_notify_cancel
    set_task_factory set_trace_callback set_transport set_tunnel set_type set_unixfrom setblocking setdefault
    setinputsizes setlimit setoutputsize setpassword setsockopt setstate settimeout shared_ciphers shuffle shutdown
    shutdown_asyncgens shutdown_default_executor sock_accept sock_connect sock_recv sock_recv_into sock_recvfrom
    sock_recvfrom_into sock_sendall sock_sendfile sock_sendto sort span split splitlines start start_tls startswith stat
    stop strftime strip strptime sub submit subn subprocess_exec subprocess_shell substitute subtract swapcase
    symlink_to symmetric_difference symmetric_difference_update tarinfo taropen task_done tell terminate testzip throw
    time timestamp timetuple timetz title to_bytes tobytes today tofile tolist toordinal toprettyxml toreadonly total
    total_seconds touch tounicode toxml translate triangular truncate tzname uncancel uniform union unlink unpack
    unpack_from unregister unwrap update upper utcfromtimestamp utcnow utcoffset utctimetuple utime values
    verify_client_post_handshake version vonmisesvariate wait wait_closed wait_for walk warn warning weekday
    weibullvariate with_name with_stem with_suffix with_traceback writable write write_bytes write_c14n write_eof
    write_text writeheader writelines writerow writerows writestr writexml xzopen zfill
    """.split()
)


# The special names that Python itself defines. A project may add its own, such as `__html__`.
_SPECIAL = frozenset().union(
    *map(dir, (type, int, list, dict, property, ExitStack, AsyncExitStack, Generator, AsyncGenerator, Path)),
    ("__copy__", "__deepcopy__", "__getattr__", "__setstate__", "__del__"),
)


def is_special(name: str) -> bool:
    """Tell whether a name is one of Python's own, such as `__init__`, or one that it mangles."""
    return name.startswith("__") and (name in _SPECIAL or not name.endswith("__"))


@lru_cache(maxsize=20_000)
def words_of(name: str) -> Words:
    """Return the words of a name in any style, in lower case and without those that say nothing, such as `Base`."""
    return tuple(word for word in map(str.lower, _WORD.findall(name)) if word not in _FILLERS)
