from ...linking.resolver import Resolver

RESOLVER = Resolver
